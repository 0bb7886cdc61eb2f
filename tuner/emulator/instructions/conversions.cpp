#include <algorithm>
#include <cmath>

#include "kernels/arch/numbers.cuh"
#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/instructions/rounding.hpp"

namespace tiletune::emulator {
namespace {

namespace format = ptx::format;

/// cvt, for one element.
class Conversion {
 public:
  explicit Conversion(Decoder& decoder) : to(decoder.take_type()), from(decoder.take_type()) {
    const int mode = decoder.take_one_of({"rn", "rz", "rm", "rp", "rna", "rni", "rzi", "rmi", "rpi"});
    rounding_ = static_cast<Rounding>(std::max(mode, 0) % 5);
    rounds_to_integer_ = mode >= 5;
    flushes_ = decoder.take("ftz");
    saturates_ = decoder.take("sat");
    rectifies_ = to.is_float() && decoder.take("relu");
    stays_finite_ = to.is_float() && decoder.take("satfinite");
    const auto is_number = [](const Type& type) {
      return type.bits >= 8 && type.bits <= 64 && (type.is_float() || type.count == 1) && type != ptx::pred;
    };
    decoder.require(is_number(to) && is_number(from) && from.count <= to.count);
  }

  [[nodiscard]] bool is_plain() const {
    return rounding_ == Rounding::nearest_even && !rounds_to_integer_ && !flushes_ && !saturates_ && !rectifies_ &&
           !stays_finite_;
  }

  [[nodiscard]] Wide operator()(Wide operand) const {
    if (!from.is_float()) {
      return to.is_float() ? from_integer(operand)
                           : (saturates_ ? saturated : extended)(operand, to.bits, to.is_signed());
    }
    const auto bits = static_cast<uint64_t>(operand) & ptx::low_bits(from.element_bits());
    const double value = whole(value_of(flushes_ && from == ptx::f32 ? flushed(bits, from.format) : bits, from.format));
    return to.is_float() ? to_float(value) : to_integer(value);
  }

  Type to;
  Type from;

 private:
  [[nodiscard]] double whole(double value) const {
    if (!rounds_to_integer_) {
      return value;
    }
    switch (rounding_) {
      case Rounding::toward_zero:
        return std::trunc(value);
      case Rounding::down:
        return std::floor(value);
      case Rounding::up:
        return std::ceil(value);
      default:
        return std::nearbyint(value);
    }
  }

  [[nodiscard]] Wide from_integer(Wide value) const {
    value = saturates_ ? std::clamp<Wide>(value, 0, 1) : value;
    return round_to(to.format, value < 0, static_cast<uint64_t>(value < 0 ? -value : value), 0, rounding_);
  }

  [[nodiscard]] Wide to_integer(double value) const {
    if (std::isnan(value)) {
      return from == ptx::f64 || to.bits == 64 ? extended(Wide{1} << (to.bits - 1), to.bits, to.is_signed()) : 0;
    }
    return saturated(static_cast<Wide>(std::clamp(value, -0x1p64, 0x1p64)), to.bits, to.is_signed());
  }

  [[nodiscard]] Wide to_float(double value) const {
    if (saturates_) {
      value = value > 0 ? std::min(value, 1.0) : 0;
    } else if (rectifies_ && value <= 0) {
      value = 0;
    }
    const uint64_t bits = round_to(to.format, value, rounding_, stays_finite_);
    if (to.format == format::tf32) {
      return bits << (format::f32.fraction_bits - format::tf32.fraction_bits);
    }
    return flushes_ && to == ptx::f32 ? flushed(bits, to.format) : bits;
  }

  Rounding rounding_;
  bool rounds_to_integer_;
  bool flushes_;
  bool saturates_;
  bool rectifies_;
  bool stays_finite_;
};

template <class Half>
bool emit_native_half(Decoder& decoder, const Type& to, const Type& from, FloatFormat half) {
  const auto narrowed = [](float value) -> uint32_t { return narrow<Half>(value).bits; };
  if (to == ptx::f32 && from == ptx::floating(half)) {
    lanewise(decoder, [](uint16_t a) {
      const float value = widen(Half{a});
      return std::is_same_v<Half, f16> && is_nan(value) ? float_from(0x7FFFFFFF) : value;
    });
  } else if (to == ptx::floating(half) && from == ptx::f32) {
    lanewise(decoder, [=](float a) { return static_cast<uint16_t>(is_nan(a) ? 0x7FFF : narrowed(a)); });
  } else {
    return false;
  }
  return true;
}

/// The conversions that most kernels are full of. Returns whether this is one.
bool emit_native(Decoder& decoder, const Type& to, const Type& from) {
  if (to.is_float() || from.is_float()) {
    return emit_native_half<f16>(decoder, to, from, format::f16) ||
           emit_native_half<bf16>(decoder, to, from, format::bf16);
  }
  if (std::min(to.bits, from.bits) < 16) {
    return false;
  }
  with_integer(decoder, from, [&]<class From>(From) {
    const auto emit = [&]<class To>(To) {
      lanewise(decoder, [](From a) { return static_cast<To>(a); }, {.marks = MarkRule::moved});
    };
    to.bits == 16 ? (to.is_signed() ? emit(int16_t{}) : emit(uint16_t{})) : with_word(to.bits, emit);
  });
  return true;
}

void pack_integers(Decoder& decoder) {
  const Type to = decoder.take_type();
  decoder.require(decoder.take("sat") && decoder.take("s32") && to.bits <= 16 && !to.is_float() &&
                  (to.bits == 16 || decoder.take("b32")));
  std::vector sources(2, ptx::integer(32, true));
  sources.resize(to.bits == 16 ? 2 : 3, ptx::b32);
  per_lane(decoder, ptx::b32, sources, [to](const Values& v) {
    const auto part = [&](Wide value) { return extended(saturated(value, to.bits, to.is_signed()), to.bits, false); };
    return (v[2] << (2 * to.bits)) | (part(v[0]) << to.bits) | part(v[1]);
  });
}

void convert(Decoder& decoder) {
  if (decoder.take("pack")) {
    pack_integers(decoder);
    return;
  }
  const Conversion conversion(decoder);
  const Type& to = conversion.to;
  const Type& from = conversion.from;
  const auto fits = [&](size_t index, const Type& type) {
    const ptx::Operand& operand = decoder.operand(index);
    return operand.kind != ptx::Operand::Kind::reg || type.bits > 32 ||
           decoder.source_function().register_bits[operand.index] <= 32;
  };
  if (conversion.is_plain() && fits(0, to) && fits(1, from) && emit_native(decoder, to, from)) {
    return;
  }
  std::vector<Source> sources;
  for (int i = 0; i < to.count / from.count; ++i) {
    sources.push_back({decoder.source(decoder.operand(i + 1), from, Role::data, true), from.is_signed()});
  }
  const Compute compute = [conversion](const Values& v) {
    if (conversion.to.count == 1) {
      return conversion(v[0]);
    }
    const bool is_packed = conversion.from.count == 2;
    return (conversion(is_packed ? v[0] >> conversion.from.element_bits() : v[0]) << conversion.to.element_bits()) |
           conversion(v[is_packed ? 0 : 1]);
  };
  const bool only_moves = conversion.is_plain() && !to.is_float() && !from.is_float();
  per_lane(decoder, {{decoder.result(decoder.operand(0), to, true), compute}}, sources,
           only_moves ? MarkRule::moved : (sources.size() == 2 ? MarkRule::pair : MarkRule::any));
}

}  // namespace

void add_conversions(InstructionSet& set) { set["cvt"] = convert; }

}  // namespace tiletune::emulator
