#include <algorithm>

#include "tuner/emulator/instructions/lanewise.hpp"

namespace tiletune::emulator {
namespace {

enum Half : uint8_t { low, high, wide };

constexpr Type s32 = ptx::integer(32, true);

Wide part_of_product(Wide a, Wide b, Half half, int bits) {
  __extension__ using UnsignedWide = unsigned __int128;
  const auto product = static_cast<Wide>(static_cast<UnsignedWide>(a) * static_cast<UnsignedWide>(b));
  return half == high ? product >> bits : (half == low ? extended(product, bits, false) : product);
}

/// add, sub or mad, with a carry in or out. A card keeps the opposite of a borrow, so a - b is a + ~b + 1.
void with_carry(Decoder& decoder, const Type& type, bool has_carry_in, bool has_carry_out) {
  const bool subtracts = decoder.name().starts_with("sub");
  const bool multiplies = decoder.name().starts_with("mad");
  const auto half = static_cast<Half>(multiplies ? decoder.choose({"lo", "hi"}) : 0);
  const Slot a = decoder.source(1, type);
  const Slot b = decoder.source(2, type);
  const Slot c = multiplies ? decoder.source(3, type) : b;
  decoder.emit([=, result = decoder.result(0, type)](Warp& warp) {
    for (const int lane : Lanes{warp.active()}) {
      const auto value = [&](const Slot& slot) { return extended(warp.get(slot, lane), type.bits, type.is_signed()); };
      const Wide left = multiplies ? part_of_product(value(a), value(b), half, type.bits) : value(a);
      const Wide right = subtracts ? ~value(c) : value(c);
      const bool carry = has_carry_in ? has_lane(warp.carries, lane) : subtracts;
      const Wide sum = extended(left, type.bits, false) + extended(right, type.bits, false) + (carry ? 1 : 0);
      warp.set(result, lane, static_cast<uint64_t>(sum));
      if (has_carry_out) {
        warp.carries = (warp.carries & ~lane_bit(lane)) | ((sum >> type.bits) != 0 ? lane_bit(lane) : 0);
      }
    }
  });
}

void add_or_subtract(Decoder& decoder, const Type& type) {
  const bool subtracts = decoder.name() == "sub";
  const bool saturates = type == s32 && decoder.take("sat");
  if (saturates || type.count > 1) {
    per_lane(decoder, type, {type, type}, packed(type, [=](const Values& v) {
               const Wide result = subtracts ? v[0] - v[1] : v[0] + v[1];
               return saturates ? saturated(result, 32, true) : result;
             }));
    return;
  }
  with_word(type.bits, [&]<class T>(T) {
    subtracts ? lanewise(decoder, [](T a, T b) { return a - b; }) : lanewise(decoder, [](T a, T b) { return a + b; });
  });
}

void multiply(Decoder& decoder, const Type& type) {
  const bool adds = decoder.name() == "mad";
  const auto half = static_cast<Half>(decoder.choose({"lo", "hi", "wide"}));
  if (half == low) {
    with_word(type.bits, [&]<class T>(T) {
      adds ? lanewise(decoder, [](T a, T b, T c) { return (a * b) + c; })
           : lanewise(decoder, [](T a, T b) { return a * b; });
    });
  } else if (half == wide && type.bits == 32 && !adds) {
    type.is_signed() ? lanewise(decoder, [](int32_t a, int32_t b) { return int64_t{a} * b; })
                     : lanewise(decoder, [](uint32_t a, uint32_t b) { return uint64_t{a} * b; });
  } else {
    const bool saturates = adds && half == high && type == s32 && decoder.take("sat");
    const Type result = ptx::integer(type.bits * (half == wide ? 2 : 1), type.is_signed());
    decoder.require(result.bits <= 64);
    per_lane(decoder, result, adds ? std::vector{type, type, result} : std::vector{type, type}, [=](const Values& v) {
      const Wide sum = part_of_product(v[0], v[1], half, type.bits) + v[2];
      return saturates ? saturated(sum, 32, true) : sum;
    });
  }
}

void multiply_24(Decoder& decoder, const Type& type) {
  const bool adds = decoder.name() == "mad24";
  const int shift = 16 * decoder.choose({"lo", "hi"});
  const bool saturates = adds && type == s32 && decoder.take("sat");
  per_lane(decoder, type, std::vector(adds ? 3 : 2, type), [=](const Values& v) {
    const Wide sum = ((extended(v[0], 24, type.is_signed()) * extended(v[1], 24, type.is_signed())) >> shift) + v[2];
    return saturates ? saturated(sum, 32, true) : sum;
  });
}

/// Dividing by zero gives all ones on a card.
void divide(Decoder& decoder, const Type& type) {
  const bool wants_remainder = decoder.name() == "rem";
  with_integer(decoder, type, [&]<class T>(T) {
    lanewise(decoder, [wants_remainder](T a, T b) -> T {
      if (b == 0) {
        return static_cast<T>(-1);
      }
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) {
        return wants_remainder ? 0 : static_cast<T>(-static_cast<uint64_t>(a));
      }
      return wants_remainder ? a % b : a / b;
    });
  });
}

void min_or_max(Decoder& decoder, const Type& type) {
  const bool wants_larger = decoder.name() == "max";
  const bool rectifies = type.is_signed() && decoder.take("relu");
  if (rectifies || type.count > 1) {
    per_lane(decoder, type, {type, type}, packed(type, [=](const Values& v) {
               const Wide result = (v[0] < v[1]) == wants_larger ? v[1] : v[0];
               return rectifies && result < 0 ? 0 : result;
             }));
    return;
  }
  with_integer(decoder, type, [&]<class T>(T) {
    wants_larger ? lanewise(decoder, [](T a, T b) { return a < b ? b : a; })
                 : lanewise(decoder, [](T a, T b) { return a < b ? a : b; });
  });
}

void negate(Decoder& decoder, const Type& type) {
  with_word(type.bits, [&]<class T>(T) { lanewise(decoder, [](T a) -> T { return -a; }); });
}

void absolute(Decoder& decoder, const Type& type) {
  per_lane(decoder, type, {type}, [](const Values& v) { return v[0] < 0 ? -v[0] : v[0]; });
}

void absolute_difference(Decoder& decoder, const Type& type) {
  per_lane(decoder, type, {type, type, type},
           [](const Values& v) { return v[2] + (v[0] < v[1] ? v[1] - v[0] : v[0] - v[1]); });
}

/// dp4a and dp2a.
void dot_product(Decoder& decoder, const Type& a) {
  const Type b = decoder.take_type();
  const int count = decoder.name() == "dp4a" ? 4 : 2;
  const int first = count == 4 ? 0 : 2 * decoder.choose({"lo", "hi"});
  per_lane(decoder, ptx::b32, {ptx::b32, ptx::b32, ptx::b32}, [=](const Values& v) {
    Wide sum = v[2];
    for (int i = 0; i < count; ++i) {
      sum += extended(v[0] >> (i * 32 / count), 32 / count, a.is_signed()) *
             extended(v[1] >> (8 * (first + i)), 8, b.is_signed());
    }
    return sum;
  });
}

/// Sends the floating-point forms of an opcode to their own family.
template <void (*Decode)(Decoder&, const Type&)>
void typed(Decoder& decoder) {
  const Type type = decoder.take_type();
  const std::string_view name = decoder.name();
  if (type.is_float()) {
    decode_float_arithmetic(decoder, type);
    return;
  }
  const bool may_be_packed = name == "add" || name == "min" || name == "max";
  decoder.require(type.bits >= 16 && type.bits <= 64 && (type.count == 1 || may_be_packed));
  if ((name == "add" || name == "sub" || name == "mad") && decoder.take("cc")) {
    with_carry(decoder, type, false, true);
  } else {
    Decode(decoder, type);
  }
}

void continue_carry(Decoder& decoder, const Type& type) { with_carry(decoder, type, true, decoder.take("cc")); }

}  // namespace

void add_integer_arithmetic(InstructionSet& set) {
  set.insert({{"add", typed<add_or_subtract>},
              {"sub", typed<add_or_subtract>},
              {"mul", typed<multiply>},
              {"mad", typed<multiply>},
              {"addc", typed<continue_carry>},
              {"subc", typed<continue_carry>},
              {"madc", typed<continue_carry>},
              {"mul24", typed<multiply_24>},
              {"mad24", typed<multiply_24>},
              {"div", typed<divide>},
              {"rem", typed<divide>},
              {"min", typed<min_or_max>},
              {"max", typed<min_or_max>},
              {"neg", typed<negate>},
              {"abs", typed<absolute>},
              {"sad", typed<absolute_difference>},
              {"dp4a", typed<dot_product>},
              {"dp2a", typed<dot_product>}});
}

}  // namespace tiletune::emulator
