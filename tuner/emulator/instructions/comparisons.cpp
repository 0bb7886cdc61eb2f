#include <cmath>

#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/instructions/rounding.hpp"

namespace tiletune::emulator {
namespace {

/// For each way in which two values can compare, all ones if the relation then holds.
struct Relation {
  uint32_t less;
  uint32_t equal;
  uint32_t greater;
  uint32_t unordered;

  template <class T>
  [[nodiscard]] bool holds(T a, T b) const {
    return (a < b ? less : (a == b ? equal : (a > b ? greater : unordered))) != 0;
  }
};

Relation take_relation(Decoder& decoder) {
  // Counted from 1, the first fourteen spell their own bits.
  const int index = decoder.choose({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu",
                                    "geu", "lo", "ls", "hi", "hs"});
  const int bits = index < 14 ? index + 1 : std::array{1, 3, 4, 6}.at(index - 14);
  const auto mask = [&](int bit) { return to_word((bits & bit) != 0); };
  return {.less = mask(1), .equal = mask(2), .greater = mask(4), .unordered = mask(8)};
}

/// set and setp in full: `a relation b`, on each element, combined with a predicate.
class Comparison {
 public:
  Comparison(Decoder& decoder, const Type& type, const Relation& relation, int combination)
      : type_(type), relation_(relation), combination_(combination), flushes_(decoder.take("ftz")) {
    decoder.require(type.bits >= 16 && type.bits <= 64 && (type.count == 1 || type.is_float()));
    sources = {{decoder.source(1, type), type.is_signed()}, {decoder.source(2, type), type.is_signed()}};
    if (combination >= 0) {
      sources.push_back({decoder.source(3, ptx::pred)});
    }
  }

  [[nodiscard]] bool holds(const Values& v, int element, bool negated = false) const {
    const auto real = [&](Wide operand) {
      const auto bits = static_cast<uint64_t>(operand >> (16 * element)) & ptx::low_bits(type_.element_bits());
      return value_of(flushes_ ? flushed(bits, type_.format) : bits, type_.format);
    };
    const bool result =
        negated != (type_.is_float() ? relation_.holds(real(v[0]), real(v[1])) : relation_.holds(v[0], v[1]));
    const bool other = v[2] != 0;
    return combination_ == 0 ? result && other : (combination_ == 2 ? result != other : result || other);
  }

  std::vector<Source> sources;

 private:
  Type type_;
  Relation relation_;
  int combination_;  ///< and, or, xor, or -1.
  bool flushes_;
};

void set_predicate(Decoder& decoder) {
  const Relation relation = take_relation(decoder);
  const int combination = decoder.take_one_of({"and", "or", "xor"});
  const Type type = decoder.take_type();
  const auto compare = [&]<class T>(T) { lanewise(decoder, [relation](T a, T b) { return relation.holds(a, b); }); };
  const bool is_plain = combination < 0 && decoder.operand(0).kind != ptx::Operand::Kind::pair && !decoder.has("ftz");
  if (is_plain && !type.is_float()) {
    with_integer(decoder, type, compare);
  } else if (is_plain && type == ptx::f32) {
    compare(float{});
  } else {
    const Comparison comparison(decoder, type, relation, combination);
    const auto [first, second] = decoder.result_pair(0, ptx::pred);
    per_lane(decoder,
             {{first, [=](const Values& v) -> Wide { return to_word(comparison.holds(v, 0)); }},
              {second,
               [=](const Values& v) -> Wide { return to_word(comparison.holds(v, type.count - 1, type.count == 1)); }}},
             comparison.sources);
  }
}

void set_value(Decoder& decoder) {
  const Relation relation = take_relation(decoder);
  const int combination = decoder.take_one_of({"and", "or", "xor"});
  const Type result = decoder.take_type();
  const Type type = decoder.take_type();
  const Comparison comparison(decoder, type, relation, combination);
  const uint64_t truth = result.is_float() ? round_to(result.format, 1.0) : ptx::low_bits(result.bits / type.count);
  const Compute compute = [=](const Values& v) -> Wide {
    return (comparison.holds(v, 0) ? truth : 0) | (type.count == 2 && comparison.holds(v, 1) ? truth << 16 : 0);
  };
  per_lane(decoder, {{decoder.result(0, result), compute}}, comparison.sources);
}

constexpr LanewiseTraits chosen_by_third{.marks = MarkRule::moved, .controls = 0b100};

void select(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.require(type.bits <= 64);
  const auto emit = [&]<class T>(T) { lanewise(decoder, [](T a, T b, bool c) { return c ? a : b; }, chosen_by_third); };
  type == ptx::f64 ? emit(double{}) : with_word(type.bits, emit);
}

void select_by_sign(Decoder& decoder) {
  const bool flushes = decoder.take("ftz");
  const Type type = decoder.take_type();
  const Type tested = decoder.take_type();
  per_lane(
      decoder, type, {type, type, tested},
      [=](const Values& v) {
        const auto bits = static_cast<uint64_t>(v[2]);
        const bool is_first =
            tested.is_float() ? value_of(flushes ? flushed(bits, tested.format) : bits, tested.format) >= 0 : v[2] >= 0;
        return is_first ? v[0] : v[1];
      },
      chosen_by_third);
}

}  // namespace

void add_comparisons(InstructionSet& set) {
  set.insert({{"setp", set_predicate}, {"set", set_value}, {"selp", select}, {"slct", select_by_sign}});
}

}  // namespace tiletune::emulator
