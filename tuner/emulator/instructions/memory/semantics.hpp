#pragma once

#include "tuner/emulator/instructions/instructions.hpp"
#include "tuner/emulator/sanitizer/accessor.hpp"

// What the instructions that access memory share.
namespace tiletune::emulator {

/// The address that each lane gives.
inline PerLane<uint64_t> addresses_of(const Warp& warp, const Address& address) {
  PerLane<uint64_t> all;
  const auto fill = [&](const auto* base) {
    for (int lane = 0; lane < warp_size; ++lane) {
      all[lane] = static_cast<std::remove_cvref_t<decltype(*base)>>(base[lane] + static_cast<uint64_t>(address.offset));
    }
  };
  address.base.is_wide ? fill(warp.lanes<uint64_t>(address.base)) : fill(warp.lanes<uint32_t>(address.base));
  return all;
}

/// .cta, .cluster, .gpu or .sys. With one card, the last two are the same.
std::optional<Scope> take_scope(Decoder& decoder);

/// Hints to the caches change no result. With .L2::cache_hint, the last operand is a policy.
void take_cache_hints(Decoder& decoder);

/// The order that a strong access asks for.
struct Semantics {
  bool is_strong = false;
  bool acquires = false;
  bool releases = false;
  Scope scope = Scope::gpu;

  /// After a strong read of `place`, and before a strong write to it.
  void subscribe(Warp& warp, int lane, const Place& place) const;
  void publish(Warp& warp, int lane, const Place& place, bool continues_sequence) const;
};

/// .relaxed, .acquire, .release or .acq_rel, and a scope.
Semantics take_semantics(Decoder& decoder);

/// `combine(old, operand, space)` is what an atomic or a reduction leaves in an element.
using Combine = std::function<uint64_t(uint64_t, uint64_t, Space)>;

/// .add, .min and so on.
using Combiner = std::function<Combine(const Type&)>;
Combiner take_combiner(Decoder& decoder);

/// Combines up to 16 bytes into memory, an element at a time, as one strong access.
void reduce_into(Accessor& accessor, int lane, const Place& place, const std::byte* data, size_t bytes,
                 int element_bytes, const Combine& combine);

}  // namespace tiletune::emulator
