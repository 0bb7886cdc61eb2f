#include "tuner/emulator/instructions/lanewise.hpp"

namespace tiletune::emulator {

void per_lane(Decoder& decoder, std::vector<std::pair<Slot, Compute>> results, std::vector<Source> sources,
              MarkRule marks) {
  decoder.emit(
      [results = std::move(results), sources = std::move(sources)](Warp& warp) {
        for (const int lane : Lanes{warp.active()}) {
          Values values{};
          for (size_t i = 0; i < sources.size(); ++i) {
            const auto& [slot, is_signed] = sources[i];
            values[i] = is_signed ? extended(warp.get(slot, lane), slot.bits, true) : warp.get(slot, lane);
          }
          for (const auto& [slot, compute] : results) {
            warp.set(slot, lane, static_cast<uint64_t>(compute(values)));
          }
        }
      },
      {.marks = marks});
}

void per_lane(Decoder& decoder, const Type& result, const std::vector<Type>& sources, Compute compute,
              const LanewiseTraits& traits) {
  std::vector<Source> slots;
  for (const Type& type : sources) {
    const Role role = ((traits.controls >> slots.size()) & 1) != 0 ? Role::control : Role::data;
    slots.push_back({.slot = decoder.source(slots.size() + 1, type, role), .is_signed = type.is_signed()});
  }
  const MarkRule marks =
      traits.marks == MarkRule::any && result.count == 2 && result.bits == 32 ? MarkRule::halves : traits.marks;
  per_lane(decoder, {{decoder.result(0, result), std::move(compute)}}, std::move(slots), marks);
}

Compute packed(const Type& type, Compute compute) {
  if (type.count == 1) {
    return compute;
  }
  return [type, compute = std::move(compute)](const Values& words) {
    const int bits = type.element_bits();
    Wide result = 0;
    for (int shift = 0; shift < type.bits; shift += bits) {
      Values elements{};
      for (size_t i = 0; i < words.size(); ++i) {
        elements[i] = extended(words[i] >> shift, bits, type.is_signed());
      }
      result |= extended(compute(elements), bits, false) << shift;
    }
    return result;
  };
}

}  // namespace tiletune::emulator
