#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/reduce/across.cuh"
#include "kernels/reduce/outputs.cuh"

namespace tiletune::reduce {

/// Lines across outputs: neighbouring rows lie side by side, as the columns of a matrix do. A cube is `Config::down`
/// layers of `Config::across` units. The layers take turns along the axis, and meet in shared memory.
///
/// A narrow matrix without gaps is read as one that is `Config::stack` times as wide, and as much shorter.
template <class Config>
TILETUNE_KERNEL(Config::across* Config::down, 1)
columns(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
        const __grid_constant__ Job job) {
  constexpr int width = Config::across * Config::lines * Config::line;
  const auto tiles = static_cast<u32>(ceil_div(job.extents[0], width));
  const Index left = Index{arch::cube_index() % tiles} * width;
  const Index part = arch::cube_index() / tiles % static_cast<u32>(job.parts);
  const Index first_row = (Index{arch::cube_index() / tiles / static_cast<u32>(job.parts)} * job.extents[0]) + left;
  const Place corner = job.place_of<Config::rank>(first_row);
  const auto outputs = static_cast<int>(least(job.extents[0] - left, width));
  const int present = outputs * Config::stack;
  const Index step = job.along.x * Config::stack;
  const Index part_end = least((part + 1) * job.part_length, job.length);
  const Index end = part_end / Config::stack;
  auto* met_values = reinterpret_cast<float(*)[width]>(arch::shared_memory());
  auto* met_positions = reinterpret_cast<u32(*)[width]>(met_values + Config::down);

  arch::units([&](int unit) {
    const int layer = unit / Config::across;
    const auto column_of = [&](int line) { return ((line * Config::across) + (unit % Config::across)) * Config::line; };
    const int lines = simd ? ceil_div(present, Config::line) : Config::lines;
    Fold<Config, Config::line> folds[Config::lines];
    const auto add_round = [&]<int Loads>(Index start) {
      TILETUNE_UNROLL_ON_GPU
      for (int line = 0; line < lines; ++line) {
        const auto* first = x + corner.x + (column_of(line) * job.strides[0].x) + (start * step);
        Fold<Config, Config::line> fold = folds[line];
        TILETUNE_UNROLL
        for (int i = 0; i < Loads; ++i) {
          fold.add(load_across<Config>(first + (i * Config::down * step), job.strides[0].x, present - column_of(line)),
                   static_cast<u32>(start + (i * Config::down)));
        }
        folds[line] = fold;
      }
    };
    Index start = (part * job.part_length / Config::stack) + layer;
    TILETUNE_NO_UNROLL
    for (; start + ((Config::loads - 1) * Config::down) < end; start += Config::loads * Config::down) {
      add_round.template operator()<Config::loads>(start);
    }
    for (; start < end; start += Config::down) {
      add_round.template operator()<1>(start);
    }
    TILETUNE_UNROLL_ON_GPU
    for (int line = 0; line < lines; ++line) {
      tile::store_line(&met_values[layer][column_of(line)], folds[line].values);
      if constexpr (Config::indexed) {
        TILETUNE_UNROLL
        for (int lane = 0; lane < Config::line; ++lane) {
          met_positions[layer][column_of(line) + lane] = folds[line].positions.at[lane];
        }
      }
    }
  });
  arch::sync_cube();

  arch::units([&](int unit) {
    for (int column = unit; column < outputs; column += Config::across * Config::down) {
      Fold<Config> fold;
      TILETUNE_NO_UNROLL
      for (int level = 0; level < Config::stack; ++level) {
        const int met = (level * outputs) + column;
        TILETUNE_UNROLL
        for (int layer = 0; layer < Config::down; ++layer) {
          fold.merge({.values = {met_values[layer][met]},
                      .positions = {Config::indexed ? (met_positions[layer][met] * Config::stack) + level : 0}});
        }
      }
      for (Index position = end * Config::stack; position < part_end; ++position) {
        fold.add(tile::load_line<1>(x + corner.x + (position * job.along.x) + column), static_cast<u32>(position));
      }
      Outputs<Config>{values, indices, workspace, job}.deliver(corner.moved(job.strides[0], column), first_row + column,
                                                               part, fold);
    }
  });
}

}  // namespace tiletune::reduce
