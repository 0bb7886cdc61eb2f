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
  arch::units([&](int unit) {
    const Index lines = ceil_div(job.extents[0], Config::line);
    const Index index = (Index{arch::cube_index()} * arch::unit_count()) + unit;
    const Index column = index % lines * Config::line;
    const Index row = (index / lines * job.extents[0]) + column;
    if (row >= job.rows) {
      return;
    }
    const Place place = job.place_of<Config::rank>(row);
    const Index present = job.extents[0] - column;

    Leaders<Config::k, Config::line> leaders;
    const auto add_round = [&]<int Loads>(Index start) {
      tile::Line<float, Config::line> elements[Loads];
      TILETUNE_UNROLL
      for (int i = 0; i < Loads; ++i) {
        elements[i] = load_across<Config>(x + place.x + ((start + i) * job.along.x), job.strides[0].x, present);
      }
      TILETUNE_UNROLL
      for (int i = 0; i < Loads; ++i) {
        leaders.insert(keys_of(elements[i]), static_cast<u32>(start + i));
      }
    };
    Index start = 0;
    for (; Config::loads > 1 && start + Config::loads <= job.length; start += Config::loads) {
      add_round.template operator()<Config::loads>(start);
    }
    for (; start < job.length; ++start) {
      add_round.template operator()<1>(start);
    }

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
