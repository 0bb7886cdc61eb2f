#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/reduce/across.cuh"
#include "kernels/reduce/outputs.cuh"

namespace tiletune::reduce {

/// The best K so far of `Width` rows, in order. Insertion has no branch, so its time is the same for any values.
template <int K, int Width>
struct Leaders {
  using Words = tile::Line<u32, Width>;

  /// At a position later than all before, so that a tie never displaces anything.
  TILETUNE_DEVICE void insert(const Words& key, u32 position) {
    const Words here = Words::splat(position);
    TILETUNE_UNROLL
    for (int i = 0; i < K; ++i) {
      const int rank = K - 1 - i;
      const int above = greatest(rank - 1, 0);
      const auto placed = [rank](auto held, auto moving_down, auto newcomer, auto new_key, auto held_key,
                                 auto key_above) {
        const auto taker = rank == 0 ? newcomer : (new_key > key_above ? moving_down : newcomer);
        return new_key > held_key ? taker : held;
      };
      positions[rank] = tile::lanewise(placed, positions[rank], positions[above], here, key, keys[rank], keys[above]);
      keys[rank] = tile::lanewise(placed, keys[rank], keys[above], key, key, keys[rank], keys[above]);
    }
  }

  Words keys[K] = {};
  Words positions[K] = {};
};

/// For small k. A unit takes a line of neighbouring rows.
template <class Config>
TILETUNE_KERNEL(256, 1)
topk_registers(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
               const __grid_constant__ Job job) {
  for_each_line_of_rows<Config>(job, [&](const Place& place, Index present) {
    Leaders<Config::k, Config::line> leaders;
    walk_across<Config>(x + place.x, job, present,
                        [&](const auto& elements, u32 position) { leaders.insert(keys_of(elements), position); });

    const Outputs<Config> outputs{values, indices, workspace, job};
    for (int lane = 0; lane < least(present, Config::line); ++lane) {
      const int own = Config::line == 1 ? 0 : lane;
      TILETUNE_UNROLL
      for (int rank = 0; rank < Config::k; ++rank) {
        outputs.write(place.moved(job.strides[0], lane), rank, value_of(leaders.keys[rank].at[own]),
                      leaders.positions[rank].at[own]);
      }
    }
  });
}

}  // namespace tiletune::reduce
