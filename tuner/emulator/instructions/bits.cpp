#include <algorithm>

#include "tuner/emulator/instructions/lanewise.hpp"

// Moves, logic, shifts and bit fields.
namespace tiletune::emulator {
namespace {

using ptx::b32;
using ptx::low_bits;

constexpr LanewiseTraits moved_by_second{.marks = MarkRule::moved, .controls = 0b10};

Type take_scalar(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.require(type.bits >= 16 && type.bits <= 64);
  return type;
}

size_t length_of(const ptx::Operand& operand) {
  return operand.kind == ptx::Operand::Kind::vector ? operand.items.size() : 1;
}

/// Between vectors and wider values, whose bits are laid end to end.
void repack(Decoder& decoder, int bits) {
  const auto element_of = [&](size_t index) {
    const auto count = static_cast<int>(length_of(decoder.operand(index)));
    if (bits % (8 * count) != 0 || !std::has_single_bit(static_cast<unsigned>(count))) {
      decoder.reject("the elements do not make up the type");
    }
    return ptx::untyped(bits / count);
  };
  const std::vector<Slot> sources = decoder.sources(1, length_of(decoder.operand(1)), element_of(1));
  const Type element = element_of(0);
  const std::vector<Slot> results = decoder.results(0, length_of(decoder.operand(0)), element);
  decoder.emit(with_wide_vectors([=](Warp& warp) {
                 std::array<PerLane<uint64_t>, 4> words;
                 std::fill_n(words.begin(), (bits + 63) / 64, PerLane<uint64_t>{});
                 int at = 0;
                 for (const Slot source : sources) {
                   with_word(source.bits, [&]<class Word>(Word) {
                     const Word* from = warp.lanes<Word>(source);
                     for (int lane = 0; lane < warp_size; ++lane) {
                       words[at / 64][lane] |= (from[lane] & low_bits(source.bits)) << (at % 64);
                     }
                   });
                   at += source.bits;
                 }
                 at = 0;
                 for (const Slot& result : results) {
                   with_word(element.bits, [&]<class Word>(Word) {
                     PerLane<Word> values;
                     for (int lane = 0; lane < warp_size; ++lane) {
                       values[lane] = static_cast<Word>(words[at / 64][lane] >> (at % 64));
                     }
                     store_lanes(warp, result, values);
                   });
                   at += element.bits;
                 }
               }),
               {.marks = MarkRule::moved, .is_copy = true});
}

void move(Decoder& decoder) {
  const int count = 1 << (1 + decoder.take_one_of({"v2", "v4"}));
  const Type type = decoder.take_type();
  decoder.require(type.bits >= 8 && count * type.bits <= 256);
  const LanewiseTraits copy{.marks = MarkRule::moved, .is_copy = true};
  if (length_of(decoder.operand(0)) > 1 || length_of(decoder.operand(1)) > 1) {
    repack(decoder, count * type.bits);
  } else if (type == ptx::pred) {
    lanewise(decoder, [](bool a) { return a; }, copy);
  } else if (type == ptx::f64) {
    lanewise(decoder, [](double a) { return a; }, copy);
  } else {
    with_word(type.bits, [&]<class T>(T) { lanewise(decoder, [](T a) { return a; }, copy); });
  }
}

template <class Visit>
void with_logical(Decoder& decoder, Visit visit) {
  const Type type = take_scalar(decoder);
  type == ptx::pred ? visit(bool{}) : with_word(type.bits, visit);
}

void logic(Decoder& decoder) {
  with_logical(decoder, [&]<class T>(T) {
    if (decoder.name() == "and") {
      lanewise(decoder, [](T a, T b) -> T { return a & b; }, {.marks = MarkRule::conjunction});
    } else if (decoder.name() == "or") {
      lanewise(decoder, [](T a, T b) -> T { return a | b; }, {.marks = MarkRule::disjunction});
    } else if (decoder.name() == "xor") {
      lanewise(decoder, [](T a, T b) -> T { return a ^ b; }, {.marks = MarkRule::bitwise});
    } else {
      lanewise(decoder, [](T a) -> T { return a ^ static_cast<T>(-1); }, {.marks = MarkRule::bitwise});
    }
  });
}

void look_up_table(Decoder& decoder) {
  const int combines = decoder.take_one_of({"or", "and"});
  decoder.require(decoder.take_type() == b32);
  const Compute bits = [table = decoder.constant(4)](const Values& v) {
    Wide result = 0;
    for (int row = 0; row < 8; ++row) {
      const auto chosen = [&](int operand) { return ((row >> (2 - operand)) & 1) != 0 ? v[operand] : ~v[operand]; };
      result |= ((table >> row) & 1) != 0 ? chosen(0) & chosen(1) & chosen(2) & UINT32_MAX : 0;
    }
    return result;
  };
  std::vector<Source> sources{{decoder.source(1, b32)}, {decoder.source(2, b32)}, {decoder.source(3, b32)}};
  if (combines >= 0) {
    sources.push_back({decoder.source(5, ptx::pred)});
  }
  const auto [word, predicate] = decoder.result_pair(0, b32);
  const Compute any = [=](const Values& v) -> Wide {
    return to_word(combines == 0 ? bits(v) != 0 || v[3] != 0 : bits(v) != 0 && v[3] != 0);
  };
  per_lane(decoder, {{word, bits}, {predicate, any}}, sources, combines < 0 ? MarkRule::bitwise : MarkRule::any);
}

void shift_left(Decoder& decoder) {
  with_word(take_scalar(decoder).bits, [&]<class T>(T) {
    lanewise(
        decoder, [](T a, uint32_t by) -> T { return by < 8 * sizeof(T) ? a << (by % (8 * sizeof(T))) : 0; },
        moved_by_second);
  });
}

void shift_right(Decoder& decoder) {
  with_integer(decoder, take_scalar(decoder), [&]<class T>(T) {
    lanewise(
        decoder,
        [](T a, uint32_t by) -> T {
          constexpr uint32_t last = (8 * sizeof(T)) - 1;
          return by <= last || std::is_signed_v<T> ? a >> std::min(by, last) : 0;
        },
        moved_by_second);
  });
}

/// For .clamp or .wrap.
auto take_distance_limit(Decoder& decoder) {
  return [clamps = decoder.choose({"wrap", "clamp"}) == 1](Wide distance) {
    return static_cast<int>(clamps ? std::min<Wide>(distance, 32) : distance % 32);
  };
}

void funnel_shift(Decoder& decoder) {
  const bool goes_left = decoder.choose({"r", "l"}) == 1;
  const auto limited = take_distance_limit(decoder);
  per_lane(decoder, take_scalar(decoder), {b32, b32, b32},
           [=](const Values& v) { return ((v[1] << 32) | v[0]) >> (goes_left ? 32 - limited(v[2]) : limited(v[2])); },
           {.marks = MarkRule::moved, .controls = 0b100});
}

void bit_mask(Decoder& decoder) {
  const auto limited = take_distance_limit(decoder);
  per_lane(decoder, take_scalar(decoder), {b32, b32},
           [=](const Values& v) { return Wide{low_bits(limited(v[1]))} << limited(v[0]); });
}

void extend(Decoder& decoder) {
  const auto limited = take_distance_limit(decoder);
  const Type type = take_scalar(decoder);
  per_lane(
      decoder, type, {type, b32},
      [=](const Values& v) { return limited(v[1]) == 0 ? 0 : extended(v[0], limited(v[1]), type.is_signed()); },
      moved_by_second);
}

/// A field's position or length. The manual takes its low 8 bits, but a card does so only for 32-bit values.
int field_bound(Wide value, const Type& type) {
  return static_cast<int>(std::min<Wide>(type.bits == 32 ? value & 0xFF : value, type.bits));
}

void extract_field(Decoder& decoder) {
  const Type type = take_scalar(decoder);
  per_lane(decoder, type, {type, b32, b32},
           [=](const Values& v) {
             const int length = field_bound(v[2], type);
             return length == 0 ? 0 : extended(v[0] >> field_bound(v[1], type), length, type.is_signed());
           },
           {.marks = MarkRule::moved, .controls = 0b110});
}

void insert_field(Decoder& decoder) {
  const Type type = take_scalar(decoder);
  per_lane(decoder, type, {type, type, b32, b32},
           [=](const Values& v) {
             const int first = field_bound(v[2], type);
             const Wide field = low_bits(std::min(field_bound(v[3], type), type.bits - first));
             return (v[1] & ~(field << first)) | ((v[0] & field) << first);
           },
           {.marks = MarkRule::moved, .controls = 0b1100});
}

void permute(Decoder& decoder) {
  // What each mode's four selectors amount to.
  static constexpr std::array<std::array<uint32_t, 4>, 6> modes{{{0x3210, 0x4321, 0x5432, 0x6543},
                                                                 {0x5670, 0x6701, 0x7012, 0x0123},
                                                                 {0x0000, 0x1111, 0x2222, 0x3333},
                                                                 {0x3210, 0x3211, 0x3222, 0x3333},
                                                                 {0x0000, 0x1110, 0x2210, 0x3210},
                                                                 {0x1010, 0x3232, 0x1010, 0x3232}}};
  const int mode = decoder.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  decoder.require(decoder.take_type() == b32);
  lanewise(decoder,
           [mode](uint32_t a, uint32_t b, uint32_t c) {
             const uint32_t selectors = mode < 0 ? c : modes[mode][c % 4];
             uint32_t result = 0;
             for (int i = 0; i < 4; ++i) {
               const uint32_t selector = selectors >> (4 * i);
               const uint32_t byte = (((selector & 4) != 0 ? b : a) >> (8 * (selector % 4))) & 0xFF;
               result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << (8 * i);
             }
             return result;
           },
           {.marks = MarkRule::moved, .controls = 0b100});
}

void count_bits(Decoder& decoder) {
  const bool leading_zeros = decoder.name() == "clz";
  with_word(take_scalar(decoder).bits, [&]<class T>(T) {
    lanewise(decoder, [leading_zeros](T a) { return leading_zeros ? std::countl_zero(a) : std::popcount(a); });
  });
}

void find_top_bit(Decoder& decoder) {
  const bool wants_shift = decoder.take("shiftamt");
  const Type type = take_scalar(decoder);
  per_lane(decoder, b32, {type}, [=](const Values& v) -> Wide {
    const auto width = static_cast<int>(std::bit_width(static_cast<uint64_t>(v[0] < 0 ? ~v[0] : v[0])));
    return wants_shift && width > 0 ? type.bits - width : width - 1;
  });
}

void find_nth_bit(Decoder& decoder) {
  per_lane(decoder, take_scalar(decoder), {b32, b32, ptx::integer(32, true)}, [](const Values& v) -> Wide {
    const auto [mask, base, offset, unused] = v;
    if (offset == 0) {
      return base < 32 && ((mask >> base) & 1) != 0 ? base : -1;
    }
    Wide wanted = offset < 0 ? -offset : offset;
    for (Wide at = base; at >= 0 && at < 32; at += offset < 0 ? -1 : 1) {
      if (((mask >> at) & 1) != 0 && --wanted == 0) {
        return at;
      }
    }
    return -1;
  });
}

void reverse_bits(Decoder& decoder) {
  const Type type = take_scalar(decoder);
  per_lane(decoder, type, {type},
           [=](const Values& v) {
             Wide reversed = 0;
             for (int bit = 0; bit < type.bits; ++bit) {
               reversed = (reversed << 1) | ((v[0] >> bit) & 1);
             }
             return reversed;
           },
           {.marks = MarkRule::moved});
}

void logical_not(Decoder& decoder) {
  const Type type = take_scalar(decoder);
  per_lane(decoder, type, {type}, [](const Values& v) -> Wide { return v[0] == 0 ? 1 : 0; });
}

}  // namespace

void add_bit_operations(InstructionSet& set) {
  set.insert({{"mov", move},          {"and", logic},          {"or", logic},           {"xor", logic},
              {"not", logic},         {"cnot", logical_not},   {"lop3", look_up_table}, {"shl", shift_left},
              {"shr", shift_right},   {"shf", funnel_shift},   {"bmsk", bit_mask},      {"szext", extend},
              {"bfe", extract_field}, {"bfi", insert_field},   {"prmt", permute},       {"popc", count_bits},
              {"clz", count_bits},    {"bfind", find_top_bit}, {"fns", find_nth_bit},   {"brev", reverse_bits}});
}

}  // namespace tiletune::emulator
