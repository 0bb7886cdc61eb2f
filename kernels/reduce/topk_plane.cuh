#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/reduce/outputs.cuh"
#include "kernels/tile/line_io.cuh"

namespace tiletune::reduce {

/// For short rows. A plane holds a whole row in its registers, and takes out the largest k times.
template <class Config>
TILETUNE_KERNEL(Config::units, 1)
topk_plane(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
           const __grid_constant__ Job job) {
  constexpr int line = Config::line;
  constexpr int held = Config::lines * line;
  const int lane = arch::lane_index();
  const Index row = (Index{arch::cube_index()} * (Config::units / plane_size)) + arch::plane_index();
  if (row >= job.rows) {
    return;
  }
  const Place place = job.place_of<Config::rank>(row);
  // Positions less the lane's own first one, which makes them constants.
  const auto offset_of = [](int slot) -> u32 { return (slot / line * plane_size * line) + (slot % line); };

  u32 keys[held];
  TILETUNE_UNROLL
  for (int slot = 0; slot < held; slot += line) {
    const u32 position = offset_of(slot) + (lane * line);
    const bool inside = position < job.length;
    const auto loaded = keys_of(tile::load_line_if<line>(inside, x + place.x + (position * job.along.x)));
    TILETUNE_UNROLL
    for (int i = 0; i < line; ++i) {
      keys[slot + i] = inside ? loaded.at[i] : no_key;
    }
  }

  const auto k = static_cast<int>(job.k);
  u32 kept_key = no_key;
  u32 kept_position = 0;
  for (int rank = 0; rank < k; ++rank) {
    u32 own = no_key;
    TILETUNE_UNROLL
    for (const u32 key : keys) {
      own = greatest(own, key);
    }
    const u32 best = __reduce_max_sync(whole_plane, own);
    u32 offset = 1U << 30;
    TILETUNE_UNROLL
    for (int slot = held - 1; slot >= 0; --slot) {
      offset = keys[slot] == best ? offset_of(slot) : offset;
    }
    const u32 position = __reduce_min_sync(whole_plane, offset + (lane * line));
    TILETUNE_UNROLL
    for (int slot = 0; slot < held; ++slot) {
      keys[slot] = offset_of(slot) == position - (lane * line) ? no_key : keys[slot];
    }
    // Each lane keeps one result in 32, so that they are written together.
    if (rank % plane_size == lane) {
      kept_key = best;
      kept_position = position;
    }
    if ((rank % plane_size == plane_size - 1 || rank == k - 1) && lane <= rank % plane_size) {
      Outputs<Config>{values, indices, workspace, job}.write(place, (rank / plane_size * plane_size) + lane,
                                                             value_of(kept_key), kept_position);
    }
  }
}

}  // namespace tiletune::reduce
