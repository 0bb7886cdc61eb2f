#pragma once

#include "kernels/arch/mma.cuh"
#include "kernels/matmul/pipeline.cuh"

namespace tiletune::matmul {

/// 16 rows or columns by 32 bytes of the depth, laid out as the `a` of `arch::mma`.
template <class Tile>
TILETUNE_DEVICE void load_fragment(u32 (&words)[4], Tile tile, int first, int step) {
  constexpr int line = 16 / sizeof(typename Tile::Element);
  const int lane = arch::lane_index();
  if constexpr (Tile::depth_major) {
    arch::load_matrices(words, tile.at(first + (lane % 16), step + (lane / 16 * line)));
  } else if constexpr (line == 8) {
    arch::load_matrices<true>(words, tile.at(first + (lane / 8 % 2 * 8), step + (lane / 16 * 8) + (lane % 8)));
  } else {
    // ldmatrix transposes 16-bit values only.
    TILETUNE_UNROLL
    for (int i = 0; i < 4; ++i) {
      words[i] = bits_of(*tile.at(first + (lane / 4) + (i % 2 * 8), step + (lane % 4) + (i / 2 * 4)));
    }
  }
}

/// A plane's `Rows` × `Columns` of the tile, in accumulators.
template <class Input, int Rows, int Columns>
class PlaneProduct {
 public:
  /// Floats from one row to the next while 16 rows pass through shared memory.
  static constexpr int pitch = Columns + 8;

  template <class A, class B>
  TILETUNE_DEVICE void add(A a, int row, B b, int column) {
    constexpr int slice = 32 / sizeof(Input);
    TILETUNE_UNROLL
    for (int step = 0; step < A::depth; step += slice) {
      u32 left[Rows / 16][4];
      TILETUNE_UNROLL
      for (int i = 0; i < Rows / 16; ++i) {
        load_fragment(left[i], a, row + (16 * i), step);
      }
      TILETUNE_UNROLL
      for (int j = 0; j < Columns / 8; j += 2) {
        u32 right[4];
        load_fragment(right, b, column + (8 * j), step);
        TILETUNE_UNROLL
        for (int i = 0; i < Rows / 16; ++i) {
          arch::mma<Input>(sums_[i][j], left[i], right[0], right[2]);
          arch::mma<Input>(sums_[i][j + 1], left[i], right[1], right[3]);
        }
      }
    }
  }

  /// Regroups the sums through `scratch`, so that `write(row, column, line)` can store whole sectors.
  template <int Width, class Write>
  TILETUNE_DEVICE void drain(float* scratch, Write write) const {
    const int lane = arch::lane_index();
    TILETUNE_UNROLL
    for (int i = 0; i < Rows / 16; ++i) {
      TILETUNE_UNROLL
      for (int j = 0; j < Columns / 8; ++j) {
        float* to = scratch + (lane / 4 * pitch) + (8 * j) + (lane % 4 * 2);
        tile::store_line<float, 2>(to, {sums_[i][j][0], sums_[i][j][1]});
        tile::store_line<float, 2>(to + (8 * pitch), {sums_[i][j][2], sums_[i][j][3]});
      }
      __syncwarp();
      TILETUNE_NO_UNROLL
      for (int index = lane * Width; index < 16 * Columns; index += plane_size * Width) {
        const int row = index / Columns;
        const int column = index % Columns;
        write((16 * i) + row, column, tile::load_line<Width>(scratch + (row * pitch) + column));
      }
      __syncwarp();
    }
  }

 private:
  float sums_[Rows / 16][Columns / 8][4] = {};
};

template <class Config, class CubeTile>
TILETUNE_DEVICE void mma_cube(const CubeTile& own) {
  using Product = PlaneProduct<typename Config::Input, Config::plane_rows, Config::plane_columns>;
  constexpr int planes_across = Config::columns / Config::plane_columns;
  const int row = arch::plane_index() / planes_across * Config::plane_rows;
  const int column = arch::plane_index() % planes_across * Config::plane_columns;

  Product product;
  own.run([&](auto left, auto right) { product.add(left, row, right, column); });

  arch::sync_cube();
  constexpr int width = Config::c_lines ? 16 / sizeof(typename Config::Output) : 1;
  float* scratch = reinterpret_cast<float*>(arch::shared_memory()) + (arch::plane_index() * 16 * Product::pitch);
  product.template drain<width>(
      scratch, [&](int down, int across, const auto& sums) { own.write(row + down, column + across, sums); });
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
mma(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
    typename Config::Output* c, Shape shape) {
  mma_cube<Config>(StridedTile<Config>{a, b, {bias, c, shape}});
}

}  // namespace tiletune::matmul
