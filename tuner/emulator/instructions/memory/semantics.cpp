#include "tuner/emulator/instructions/memory/semantics.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/instructions/rounding.hpp"

namespace tiletune::emulator {
namespace {

enum class Operation : uint8_t { add, min, max, bit_and, bit_or, bit_xor, inc, dec, exchange };

uint64_t combine_floats(Operation operation, FloatFormat format, uint64_t old, uint64_t operand, Space space) {
  // In global memory, an f32 addition flushes subnormals.
  const auto settled = [&](uint64_t bits) {
    return format == ptx::format::f32 && space == Space::global ? flushed(bits, format) : bits;
  };
  const double a = value_of(settled(old), format);
  const double b = value_of(settled(operand), format);
  if (operation == Operation::add) {
    return settled(round_to(format, format == ptx::format::f64 ? a + b : sum_to_odd(a, b, Rounding::nearest_even)));
  }
  const bool is_less = a < b || (a == b && std::signbit(a));
  return round_to(format, std::isnan(a) || (!std::isnan(b) && is_less == (operation == Operation::max)) ? b : a);
}

Wide combine_integers(Operation operation, Wide a, Wide b) {
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::min:
      return std::min(a, b);
    case Operation::max:
      return std::max(a, b);
    case Operation::bit_and:
      return a & b;
    case Operation::bit_or:
      return a | b;
    case Operation::bit_xor:
      return a ^ b;
    case Operation::inc:
      return a >= b ? 0 : a + 1;
    case Operation::dec:
      return a == 0 || a > b ? b : a - 1;
    default:
      return b;
  }
}

/// A flag in shared memory reaches no further than its cluster, whose memory the next one is given.
Scope reach(Scope scope, const Place& place) {
  return place.region->space == Space::shared ? std::min(scope, Scope::cluster) : scope;
}

}  // namespace

std::optional<Scope> take_scope(Decoder& decoder) {
  const int index = decoder.take_one_of({"cta", "cluster", "gpu", "sys"});
  return index < 0 ? std::nullopt : std::optional(static_cast<Scope>(std::min(index, 2)));
}

void take_cache_hints(Decoder& decoder) {
  while (decoder.take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::evict_normal", "L1::evict_unchanged",
                              "L1::evict_first", "L1::evict_last", "L1::no_allocate", "L2::evict_normal",
                              "L2::evict_first", "L2::evict_last", "L2::64B", "L2::128B", "L2::256B"}) >= 0) {
  }
  if (decoder.take("L2::cache_hint")) {
    decoder.operand(decoder.operand_count() - 1);
  }
}

Semantics take_semantics(Decoder& decoder) {
  const int order = decoder.take_one_of({"relaxed", "acquire", "release", "acq_rel"});
  return {.is_strong = order >= 0,
          .acquires = order == 1 || order == 3,
          .releases = order >= 2,
          .scope = take_scope(decoder).value_or(Scope::gpu)};
}

void Semantics::subscribe(Warp& warp, int lane, const Place& place) const {
  if (const Flag* flag = warp.grid().flags().find(place.bytes)) {
    warp.order.subscribe(lane, *flag, reach(scope, place), acquires);
  }
}

void Semantics::publish(Warp& warp, int lane, const Place& place, bool continues_sequence) const {
  if (!continues_sequence) {
    warp.grid().flags().restart(place.bytes);
  }
  warp.order.publish(lane, place.bytes, reach(scope, place), releases, warp.grid().flags());
}

Combiner take_combiner(Decoder& decoder) {
  const auto operation =
      static_cast<Operation>(decoder.choose({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch"}));
  decoder.take("noftz");  // 16-bit types are never flushed.
  return [operation](const Type& type) -> Combine {
    return [operation, type](uint64_t old, uint64_t operand, Space space) {
      const int bits = type.element_bits();
      if (type.is_float() && operation <= Operation::max) {
        return combine_floats(operation, type.format, old, operand, space);
      }
      return static_cast<uint64_t>(combine_integers(operation, extended(old, bits, type.is_signed()),
                                                    extended(operand, bits, type.is_signed())));
    };
  };
}

void reduce_into(Accessor& accessor, int lane, const Place& place, const std::byte* data, size_t bytes,
                 int element_bytes, const Combine& combine) {
  std::array<std::byte, 16> combined{};
  for (size_t at = 0; at < bytes; at += element_bytes) {
    uint64_t old = 0;
    uint64_t operand = 0;
    std::memcpy(&old, place.bytes + at, element_bytes);
    std::memcpy(&operand, data + at, element_bytes);
    const uint64_t result = combine(old, operand, place.region->space);
    std::memcpy(&combined[at], &result, element_bytes);
  }
  if (place.is_written(bytes)) {
    accessor.write(lane, place, combined.data(), bytes);
  } else {
    std::array<std::byte, 16> marks{};
    marks.fill(std::byte{0xFF});
    accessor.write(lane, place, combined.data(), bytes, marks.data(), accessor.origin_of(lane, place, bytes));
  }
}

}  // namespace tiletune::emulator
