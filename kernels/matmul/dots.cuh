#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/matmul/views.cuh"
#include "kernels/tile/shuffle.cuh"

namespace tiletune::matmul {

/// A block of dot products, each as a line of partial sums.
template <class Config>
struct Dots {
  static constexpr int line = Config::line;
  using Values = tile::Line<float, line>;

  template <bool Masked, class Lhs, class Rhs>
  void add(const Lhs& lhs, const Rhs& rhs, const Point& at) {
    Values left[Config::rows];
    TILETUNE_UNROLL
    for (int row = 0; row < Config::rows; ++row) {
      left[row] = lhs.template load<K, line, Masked>(at.moved(M, row));
    }
    TILETUNE_UNROLL
    for (int column = 0; column < Config::columns; ++column) {
      const Values right = rhs.template load<K, line, Masked>(at.moved(N, column));
      TILETUNE_UNROLL
      for (int row = 0; row < Config::rows; ++row) {
        sums[row][column] = tile::multiply_add(left[row], right, sums[row][column]);
      }
    }
  }

  void write(const Point& corner, const Epilogue<Config>& epilogue) const {
    for (int i = 0; i < Config::rows * Config::columns; ++i) {
      const tile::Line<float, 1> total{
          tile::fold_lanes(sums[i / Config::columns][i % Config::columns], [](auto a, auto b) { return a + b; })};
      epilogue.write(corner.moved(M, i / Config::columns).moved(N, i % Config::columns), total);
    }
  }

  Values sums[Config::rows][Config::columns] = {};
};

/// A k-contiguous factor, whose rows past the edge repeat the last one.
template <int Outer, class T>
inline auto rows_of(const T* data, const Strides& strides, int extent, const Work& work) {
  return tile::project(data + (work.batch * strides.batch),
                       tile::dimension<tile::Boundary::clamp>(tile::axis<Outer>(), extent, tile::Extent(strides.row)),
                       tile::dimension(tile::axis<K>(), work.depth_end, tile::Extent<1>()));
}

/// The CPU's form for a long a and a few columns of b, with lines along k.
template <class Config>
TILETUNE_KERNEL(1, 1)
dots(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
     typename Config::Output* c, Shape shape, int cube_rows) {
  const Work work = locate(shape, arch::cube_index(), cube_rows, shape.n, 1);
  const auto lhs = rows_of<M>(a, shape.a, shape.m, work);
  const auto rhs = rows_of<N>(b, shape.b, shape.n, work);
  for (int row = work.row; row < least(work.row + cube_rows, shape.m); row += Config::rows) {
    for (int column = 0; column < shape.n; column += Config::columns) {
      Point at = corner_of(work).with(M, row).with(N, column);
      Dots<Config> block;
      for (; at[K] + Config::line <= work.depth_end; at.at[K] += Config::line) {
        block.template add<false>(lhs, rhs, at);
      }
      // Only this copy is indexed by a variable, so the block itself stays in registers.
      Dots<Config> finished = block;
      if (at[K] < work.depth_end) {
        finished.template add<true>(lhs, rhs, at);
      }
      finished.write(at, {bias, c, shape});
    }
  }
}

}  // namespace tiletune::matmul
