#pragma once

#include "kernels/arch/mma.cuh"
#include "kernels/matmul/views.cuh"

// For a long a and a thin b, both k-contiguous. a streams through registers once, and never touches shared memory.
// Lane 4g + t reads line t of each 64 bytes in rows g, g + 8, ... The order within the depth does not matter to a sum,
// so those lines go into the tensor cores as they are.
namespace tiletune::matmul {

using SkinnyLine = arch::Words<16>;

/// `Columns` in eights, on tensor cores. A lane reads the lines of b's columns g, g + 8, ...
template <class Input, int Rows, int Columns>
struct TensorCoreSums {
  static constexpr int b_lines = Columns / 8;

  TILETUNE_DEVICE static int column(int line) { return (8 * line) + (arch::lane_index() / 4); }

  TILETUNE_DEVICE void add(const SkinnyLine (&a)[Rows / 8], const SkinnyLine (&b)[b_lines]) {
    TILETUNE_UNROLL
    for (int word = 0; word < 4; word += 2) {
      TILETUNE_UNROLL
      for (int i = 0; i < Rows / 16; ++i) {
        const SkinnyLine& upper = a[2 * i];
        const SkinnyLine& lower = a[(2 * i) + 1];
        const u32 left[4] = {upper.at[word], lower.at[word], upper.at[word + 1], lower.at[word + 1]};
        TILETUNE_UNROLL
        for (int j = 0; j < b_lines; ++j) {
          arch::mma<Input>(sums[i][j], left, b[j].at[word], b[j].at[word + 1]);
        }
      }
    }
  }

  template <class Write>
  TILETUNE_DEVICE void drain(Write write) const {
    const int lane = arch::lane_index();
    TILETUNE_UNROLL
    for (int i = 0; i < Rows / 16; ++i) {
      TILETUNE_UNROLL
      for (int j = 0; j < b_lines * 4; ++j) {
        write((16 * i) + (lane / 4) + (j % 4 / 2 * 8), (j / 4 * 8) + (lane % 4 * 2) + (j % 2), sums[i][j / 4][j % 4]);
      }
    }
  }

  float sums[Rows / 16][b_lines][4] = {};
};

/// A few `Columns` of f32. A lane reads the lines of all of them.
template <int Rows, int Columns>
struct FmaSums {
  static constexpr int b_lines = Columns;

  TILETUNE_DEVICE static int column(int line) { return line; }

  TILETUNE_DEVICE void add(const SkinnyLine (&a)[Rows / 8], const SkinnyLine (&b)[b_lines]) {
    TILETUNE_UNROLL
    for (int i = 0; i < Rows / 8 * Columns; ++i) {
      TILETUNE_UNROLL
      for (int word = 0; word < 4; ++word) {
        sums[i] += float_from(a[i / Columns].at[word]) * float_from(b[i % Columns].at[word]);
      }
    }
  }

  template <class Write>
  TILETUNE_DEVICE void drain(Write write) const {
    TILETUNE_UNROLL
    for (int i = 0; i < Rows / 8 * Columns; ++i) {
      float sum = sums[i] + __shfl_xor_sync(whole_plane, sums[i], 1);
      sum += __shfl_xor_sync(whole_plane, sum, 2);
      if (arch::lane_index() % 4 == 0) {
        write((i / Columns * 8) + (arch::lane_index() / 4), i % Columns, sum);
      }
    }
  }

  float sums[Rows / 8 * Columns] = {};
};

template <class Config>
constexpr auto skinny_sums() {
  if constexpr (Config::tensor_cores) {
    return TensorCoreSums<typename Config::Input, Config::rows, Config::columns>{};
  } else {
    return FmaSums<Config::rows, Config::columns>{};
  }
}

/// A cube takes `Config::rows` rows of a. Its planes take turns along the depth, and add up in a fixed order.
template <class Config>
TILETUNE_KERNEL(Config::planes* plane_size, 1)
skinny(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
       typename Config::Output* c, Shape shape) {
  constexpr int line = 16 / sizeof(typename Config::Input);
  constexpr int turn = Config::loads * 4 * line;
  constexpr int pitch = Config::rows + 4;
  const Work work = locate(shape, arch::cube_index(), Config::rows, Config::columns, 1);
  const int lane = arch::lane_index();
  const int top = work.row + (lane / 4);
  a += (work.batch * shape.a.batch) + (top * shape.a.row) + (lane % 4 * line);
  b += (work.batch * shape.b.batch) + (lane % 4 * line);
  const int end = work.depth_end - (lane % 4 * line);

  auto sums = skinny_sums<Config>();
  using Sums = decltype(sums);
  TILETUNE_NO_UNROLL
  for (int first = work.depth_begin + (arch::plane_index() * turn); first < work.depth_end;
       first += Config::planes * turn) {
    SkinnyLine left[Config::loads][Config::rows / 8];
    SkinnyLine right[Config::loads][Sums::b_lines];
    TILETUNE_UNROLL
    for (int load = 0; load < Config::loads; ++load) {
      const int step = first + (load * 4 * line);
      TILETUNE_UNROLL
      for (int i = 0; i < Config::rows / 8; ++i) {
        left[load][i] =
            arch::load_words_if<16>(step < end && top + (8 * i) < shape.m, a + (8 * i * shape.a.row) + step);
      }
      TILETUNE_UNROLL
      for (int j = 0; j < Sums::b_lines; ++j) {
        const int column = work.column + Sums::column(j);
        right[load][j] = arch::load_words_if<16>(step < end && column < shape.n, b + (column * shape.b.row) + step);
      }
    }
    TILETUNE_UNROLL
    for (int load = 0; load < Config::loads; ++load) {
      sums.add(left[load], right[load]);
    }
  }

  auto* parts = reinterpret_cast<float(*)[Config::columns][pitch]>(arch::shared_memory());
  sums.drain([&](int row, int column, float sum) { parts[arch::plane_index()][column][row] = sum; });
  arch::sync_cube();
  const Epilogue<Config> epilogue{bias, c, shape};
  for (int index = arch::unit_index(); index < Config::rows * Config::columns; index += Config::planes * plane_size) {
    const int row = index % Config::rows;
    const int column = index / Config::rows;
    tile::Line<float, 1> total{};
    TILETUNE_UNROLL
    for (int plane = 0; plane < Config::planes; ++plane) {
      total.at[0] += parts[plane][column][row];
    }
    epilogue.write(corner_of(work).moved(M, row).moved(N, column), total);
  }
}

}  // namespace tiletune::matmul
