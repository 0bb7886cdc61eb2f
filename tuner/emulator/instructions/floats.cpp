#include <algorithm>
#include <cfenv>
#include <cmath>

#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/instructions/rounding.hpp"

namespace tiletune::emulator {
namespace {

using ptx::f32;
using ptx::f64;

using Reals = std::array<double, 3>;

struct Operation {
  size_t sources;
  /// On a format narrower than f64, exact or near enough that rounding it gives the right result.
  double (*of_narrow)(const Reals&, Rounding);
  /// Rounded as the processor is set to. Null for an approximation.
  double (*of_f64)(const Reals&) = nullptr;
};

const Operation* operation_named(std::string_view name) {
  static const std::map<std::string_view, Operation> operations{
      {"add",
       {2, [](const Reals& v, Rounding then) { return sum_to_odd(v[0], v[1], then); },
        [](const Reals& v) { return v[0] + v[1]; }}},
      {"sub",
       {2, [](const Reals& v, Rounding then) { return sum_to_odd(v[0], -v[1], then); },
        [](const Reals& v) { return v[0] - v[1]; }}},
      {"mul", {2, [](const Reals& v, Rounding) { return v[0] * v[1]; }, [](const Reals& v) { return v[0] * v[1]; }}},
      {"fma",
       {3, [](const Reals& v, Rounding then) { return sum_to_odd(v[0] * v[1], v[2], then); },
        [](const Reals& v) { return std::fma(v[0], v[1], v[2]); }}},
      {"div", {2, [](const Reals& v, Rounding) { return v[0] / v[1]; }, [](const Reals& v) { return v[0] / v[1]; }}},
      {"rcp", {1, [](const Reals& v, Rounding) { return 1 / v[0]; }, [](const Reals& v) { return 1 / v[0]; }}},
      {"sqrt",
       {1, [](const Reals& v, Rounding) { return std::sqrt(v[0]); }, [](const Reals& v) { return std::sqrt(v[0]); }}},
      {"rsqrt", {1, [](const Reals& v, Rounding) { return 1 / std::sqrt(v[0]); }}},
      {"sin", {1, [](const Reals& v, Rounding) { return std::sin(v[0]); }}},
      {"cos", {1, [](const Reals& v, Rounding) { return std::cos(v[0]); }}},
      {"lg2", {1, [](const Reals& v, Rounding) { return std::log2(v[0]); }}},
      {"ex2", {1, [](const Reals& v, Rounding) { return std::exp2(v[0]); }}},
      {"tanh", {1, [](const Reals& v, Rounding) { return std::tanh(v[0]); }}}};
  const auto found = operations.find(name == "mad" ? "fma" : name);
  return found != operations.end() ? &found->second : nullptr;
}

/// A card has one NaN for all the results of f32 arithmetic.
template <class T>
T canonical(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? std::bit_cast<float>(0x7FFFFFFF) : value;
  } else {
    return value;
  }
}

template <bool Flushes, class T>
T settled(T value) {
  return Flushes && std::abs(value) < std::numeric_limits<T>::min() ? std::copysign(T{0}, value) : value;
}

/// The forms that most arithmetic has. Returns whether this is one.
template <class T, bool Flushes>
bool emit_native(Decoder& decoder) {
  constexpr auto in = [](T value) { return settled<Flushes>(value); };
  constexpr auto out = [](T value) { return canonical(settled<Flushes>(value)); };
  const std::string_view name = decoder.name();
  if (name == "add") {
    lanewise(decoder, [=](T a, T b) { return out(in(a) + in(b)); });
  } else if (name == "sub") {
    lanewise(decoder, [=](T a, T b) { return out(in(a)-in(b)); });
  } else if (name == "mul") {
    lanewise(decoder, [=](T a, T b) { return out(in(a)*in(b)); });
  } else if (name == "fma" || name == "mad") {
    lanewise(decoder, [=](T a, T b, T c) { return out(std::fma(in(a), in(b), in(c))); });
  } else if (name == "div") {
    lanewise(decoder, [=](T a, T b) { return out(in(a) / in(b)); });
  } else {
    return false;
  }
  return true;
}

double in_f64(const Operation& operation, const Reals& values, Rounding rounding) {
  constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes.at(static_cast<size_t>(rounding)));
  const double result = operation.of_f64(values);
  std::fesetround(FE_TONEAREST);
  return result;
}

/// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 work on the upper word alone.
void approximate_f64(Decoder& decoder, const Operation& operation, bool flushes) {
  per_lane(decoder, f64, {f64}, [=](const Values& v) -> Wide {
    const auto cut = [&](uint64_t bits) { return flushes ? flushed(bits & ~ptx::low_bits(32), f64.format) : bits; };
    const double result = operation.of_narrow({std::bit_cast<double>(cut(static_cast<uint64_t>(v[0])))}, {});
    return cut(std::isnan(result) && flushes ? INT64_MAX : std::bit_cast<uint64_t>(result));
  });
}

struct Modifiers {
  Rounding rounding;
  bool flushes;
  bool saturates;
  bool rectifies;
  bool divides_roughly;
};

uint64_t compute(const Operation& operation, const Modifiers& how, FloatFormat format, const Values& operands) {
  Reals values{};
  for (size_t i = 0; i < operation.sources; ++i) {
    const auto bits = static_cast<uint64_t>(operands[i]);
    values[i] = value_of(how.flushes ? flushed(bits, format) : bits, format);
  }
  // div.approx multiplies by a reciprocal, which it has flushed to zero.
  if (how.divides_roughly && std::abs(values[1]) > 0x1p126) {
    values[1] *= INFINITY;
  }
  double result =
      format == f64.format ? in_f64(operation, values, how.rounding) : operation.of_narrow(values, how.rounding);
  if (how.saturates) {
    result = result > 0 ? std::min(result, 1.0) : 0;
  } else if (how.rectifies && result <= 0) {
    result = 0;
  }
  const uint64_t bits = round_to(format, result, how.rounding);
  return how.flushes ? flushed(bits, format) : bits;
}

void rounded_arithmetic(Decoder& decoder, const Type& type, const Operation& operation) {
  const int mode = decoder.take_one_of({"rn", "rz", "rm", "rp", "approx", "full"});
  const bool is_approximate = mode >= 4;
  decoder.require(is_approximate || operation.of_f64 != nullptr);
  const Modifiers how{.rounding = static_cast<Rounding>(is_approximate ? 0 : std::max(mode, 0)),
                      .flushes = decoder.take("ftz"),
                      .saturates = decoder.take("sat"),
                      .rectifies = decoder.take("relu"),
                      .divides_roughly = mode == 4 && decoder.name() == "div"};
  if (type == f64 && is_approximate) {
    approximate_f64(decoder, operation, how.flushes);
    return;
  }
  const bool is_plain =
      how.rounding == Rounding::nearest_even && !how.saturates && !how.rectifies && !how.divides_roughly;
  const bool is_native =
      is_plain && (type == f32 ? (how.flushes ? emit_native<float, true> : emit_native<float, false>)(decoder)
                               : type == f64 && !how.flushes && emit_native<double, false>(decoder));
  if (!is_native) {
    per_lane(decoder, type, std::vector(operation.sources, type),
             packed(type, [=](const Values& v) -> Wide { return compute(operation, how, type.format, v); }));
  }
}

/// -0 is less than +0, and a NaN loses unless it is asked for.
template <class T>
T extreme(T a, T b, bool wants_larger, bool wants_nan) {
  const bool is_less = a < b || (a == b && std::signbit(a));
  const T chosen = is_less == wants_larger ? b : a;
  return canonical(std::isnan(a) ? (wants_nan ? a : b) : (std::isnan(b) ? (wants_nan ? b : a) : chosen));
}

void min_or_max(Decoder& decoder, const Type& type) {
  const bool wants_larger = decoder.name() == "max";
  const bool wants_nan = decoder.take("NaN");
  const bool flushes = decoder.take("ftz");
  const bool by_magnitude = decoder.take("xorsign") && decoder.take("abs");
  if (type == f32 && !flushes && !by_magnitude) {
    lanewise(decoder, [=](float a, float b) { return extreme(a, b, wants_larger, wants_nan); });
    return;
  }
  per_lane(decoder, type, {type, type}, packed(type, [=, format = type.format](const Values& v) -> Wide {
             const auto value = [&](Wide operand) {
               const uint64_t bits = static_cast<uint64_t>(operand) & ~(by_magnitude ? format.sign() : 0);
               return value_of(flushes ? flushed(bits, format) : bits, format);
             };
             const double result = extreme(value(v[0]), value(v[1]), wants_larger, wants_nan);
             return round_to(format, result) |
                    (by_magnitude && !std::isnan(result) ? (v[0] ^ v[1]) & format.sign() : 0);
           }));
}

void set_sign(Decoder& decoder, const Type& type) {
  const bool negates = decoder.name() == "neg";
  const bool flushes = decoder.take("ftz");
  if (type == f32 && !flushes) {
    lanewise(decoder, [=](float a) { return canonical(negates ? -a : std::abs(a)); });
    return;
  }
  per_lane(decoder, type, {type}, packed(type, [=, format = type.format](const Values& v) -> Wide {
             const double value =
                 value_of(flushes ? flushed(static_cast<uint64_t>(v[0]), format) : static_cast<uint64_t>(v[0]), format);
             return round_to(format, negates ? -value : std::abs(value));
           }));
}

void copy_sign(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.require(type == f32 || type == f64);
  per_lane(decoder, type, {type, type},
           [sign = Wide{type.format.sign()}](const Values& v) { return (v[0] & sign) | (v[1] & ~sign); });
}

void test_class(Decoder& decoder) {
  // A bit each for a zero or normal number, a subnormal, an infinity and a NaN.
  constexpr std::array classes{0b0011, 0b0100, 0b0111, 0b1000, 0b0001, 0b0010};
  const int wanted = classes.at(decoder.choose({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}));
  const Type type = decoder.take_type();
  decoder.require(type == f32 || type == f64);
  per_lane(decoder, ptx::pred, {type}, [=](const Values& v) -> Wide {
    const auto bits = static_cast<uint64_t>(v[0]);
    const double value = value_of(bits, type.format);
    const int found =
        std::isnan(value) ? 3 : (std::isinf(value) ? 2 : static_cast<int>(flushed(bits, type.format) != bits));
    return to_word(((wanted >> found) & 1) != 0);
  });
}

}  // namespace

void decode_float_arithmetic(Decoder& decoder, const Type& type) {
  decoder.require(type.is_float() && type.element_bits() >= 16 && type.format != ptx::format::tf32);
  const std::string_view name = decoder.name();
  if (const Operation* operation = operation_named(name)) {
    rounded_arithmetic(decoder, type, *operation);
  } else if (name == "min" || name == "max") {
    min_or_max(decoder, type);
  } else {
    decoder.require(name == "abs" || name == "neg");
    set_sign(decoder, type);
  }
}

void add_float_arithmetic(InstructionSet& set) {
  for (const char* name : {"fma", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"}) {
    set[name] = [](Decoder& decoder) { decode_float_arithmetic(decoder, decoder.take_type()); };
  }
  set.insert({{"copysign", copy_sign}, {"testp", test_class}});
}

}  // namespace tiletune::emulator
