#pragma once

#include "kernels/reduce/outputs.cuh"
#include "kernels/reduce/sort.cuh"

namespace tiletune::reduce {

/// A key above an inverted position: no two are equal, and of equal keys the earliest is the largest. So ties need
/// no rule of their own. The position is pushed up against the key, to spare the selection its unused bits.
class Ranks {
 public:
  TILETUNE_DEVICE explicit Ranks(Index count) {
    while (spare_ > 0 && (count - 1) >> (32 - spare_) != 0) {
      --spare_;
    }
  }

  [[nodiscard]] TILETUNE_DEVICE u64 of(u32 key, u32 position) const { return (u64{key} << 32) | (~position << spare_); }
  [[nodiscard]] TILETUNE_DEVICE u32 position(u64 rank) const { return ~static_cast<u32>(rank) >> spare_; }
  TILETUNE_DEVICE static u64 lowest_of(u32 key) { return u64{key} << 32; }
  TILETUNE_DEVICE static u32 key(u64 rank) { return static_cast<u32>(rank >> 32); }

 private:
  int spare_ = 31;
};

/// Writes the best k of the chosen ranks.
template <class Config>
TILETUNE_DEVICE void write_in_order(const Outputs<Config>& outputs, const Place& place, u64* chosen, u32 count) {
  const Ranks ranks(outputs.job.length);
  sort_ranks<Config::rank_line>(chosen, count);
  arch::for_each_index(outputs.job.k, [&](Index i) {
    outputs.write(place, i, value_of(Ranks::key(chosen[i])), ranks.position(chosen[i]));
  });
}

}  // namespace tiletune::reduce
