#pragma once

#include "kernels/matmul/pipeline.cuh"

namespace tiletune::matmul {

/// The `Count` rows or columns that one of `Sharers` units takes from a stage, four steps of the depth at a time.
/// Neighbouring units read neighbouring lines, whichever way round the stage lies.
template <class Tile, int Count, int Sharers>
struct UnitFragment {
  static constexpr int run = Tile::depth_major ? 1 : 4;

  static constexpr int index(int sharer, int i) { return (((i / run * Sharers) + sharer) * run) + (i % run); }

  TILETUNE_DEVICE UnitFragment(Tile tile, int sharer, int step) {
    TILETUNE_UNROLL
    for (int i = 0; i < Count; ++i) {
      if constexpr (Tile::depth_major) {
        lines[i] = tile::load_line<4>(tile.at(index(sharer, i), step));
      } else {
        lines[i] = tile::load_line<4>(tile.at(index(sharer, i % (Count / 4) * 4), step + (i / (Count / 4))));
      }
    }
  }

  [[nodiscard]] TILETUNE_DEVICE float at(int i, int step) const {
    return Tile::depth_major ? lines[i].at[step] : lines[(step * (Count / 4)) + (i / 4)].at[i % 4];
  }

  tile::Line<float, 4> lines[Count];
};

/// FMA units: each sums a block of outer products from shared memory. A plane is 4 × 8 units.
template <class Config, class CubeTile>
TILETUNE_DEVICE void staged_cube(const CubeTile& own) {
  constexpr int rows = Config::unit_rows;
  constexpr int columns = Config::unit_columns;
  constexpr int planes_across = Config::columns / columns / 8;
  using Left = UnitFragment<StageOfA<Config>, rows, Config::rows / rows>;
  using Right = UnitFragment<StageOfB<Config>, columns, Config::columns / columns>;
  const int down = (arch::plane_index() / planes_across * 4) + (arch::lane_index() / 8);
  const int across = (arch::plane_index() % planes_across * 8) + (arch::lane_index() % 8);

  tile::Line<float, Right::run> sums[rows][columns / Right::run] = {};
  own.run([&](auto stage_a, auto stage_b) {
    TILETUNE_UNROLL
    for (int first = 0; first < Config::depth; first += 4) {
      const Left left(stage_a, down, first);
      const Right right(stage_b, across, first);
      TILETUNE_UNROLL
      for (int step = 0; step < 4; ++step) {
        TILETUNE_UNROLL
        for (int row = 0; row < rows; ++row) {
          const float factor = left.at(row, step);
          TILETUNE_UNROLL
          for (int column = 0; column < columns; ++column) {
            sums[row][column / Right::run].at[column % Right::run] += factor * right.at(column, step);
          }
        }
      }
    }
  });

  TILETUNE_UNROLL
  for (int row = 0; row < rows; ++row) {
    TILETUNE_UNROLL
    for (int column = 0; column < columns; column += Right::run) {
      own.write(Left::index(down, row), Right::index(across, column), sums[row][column / Right::run]);
    }
  }
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
staged(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
       typename Config::Output* c, Shape shape) {
  staged_cube<Config>(StridedTile<Config>{a, b, {bias, c, shape}});
}

}  // namespace tiletune::matmul
