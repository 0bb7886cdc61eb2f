#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/matmul/views.cuh"
#include "kernels/tile/register_block.cuh"

namespace tiletune::matmul {

/// The CPU's form for a long a and a few columns of b, both k-contiguous. The depth is seen as steps of lines:
/// the lanes are a batch axis of the contraction, and are added up at the end.
template <class Config>
TILETUNE_KERNEL(1, 1)
dots(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
     typename Config::Output* c, Shape shape, int cube_rows) {
  // A cube has one split, so that axis is free to number the lanes.
  constexpr int lane = Split;
  constexpr int line = Config::line;
  const Work work = locate(shape, arch::cube_index(), cube_rows, shape.n, 1);
  const int depth = work.depth_end - work.depth_begin;
  const auto along_depth =
      tile::dimension(tile::axis<K>(tile::Extent<line>()) + tile::axis<lane>(), depth, tile::Extent<1>());
  const auto lhs =
      tile::project(a + (work.batch * shape.a.batch) + work.depth_begin, along_depth,
                    tile::dimension<tile::Boundary::clamp>(tile::axis<M>(), shape.m, tile::Extent(shape.a.row)));
  const auto rhs = tile::project(b + (work.batch * shape.b.batch) + work.depth_begin, along_depth,
                                 tile::dimension<tile::Boundary::none>(tile::axis<N>(), 0, tile::Extent(shape.b.row)));

  for (int row = work.row; row < least(work.row + cube_rows, shape.m); row += Config::rows) {
    for (int column = 0; column < shape.n; ++column) {
      const Point corner{0, 0, row, column, 0};
      const Point tail = corner.with(K, depth / line);
      tile::RegisterBlock<M, Config::rows, lane, 1, line> block;
      block.template contract<1, K>(lhs, rhs, corner, tail);
      block.template contract<1, K>(lhs, rhs, tail, tail.with(K, ceil_div(depth, line)));
      float lanes[Config::rows][line];
      block.save_to(lanes[0]);
      for (int i = 0; i < Config::rows; ++i) {
        tile::Line<float, 1> total{};
        for (const float sum : lanes[i]) {
          total.at[0] += sum;
        }
        Epilogue<Config>{bias, c, shape}.write(corner_of(work).with(M, row + i).with(N, column), total);
      }
    }
  }
}

}  // namespace tiletune::matmul
