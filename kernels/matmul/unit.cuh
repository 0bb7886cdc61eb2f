#pragma once

#include "kernels/matmul/views.cuh"
#include "kernels/tile/partitioning.cuh"
#include "kernels/tile/register_block.cuh"

namespace tiletune::matmul {

/// A unit's block, and how many blocks a plane shares along each axis. A cube stacks its planes along M.
struct UnitCut {
  int rows;
  int columns;
  int down;
  int across;
  int batches;
  int planes;
};

constexpr tile::Partitioning<5> unit_partitioning(const UnitCut& cut) {
  return tile::Partitioning<5>()
      .leaf(Batch, 1)
      .leaf(Split, 1)
      .leaf(M, cut.rows)
      .leaf(N, cut.columns)
      .distributed(Batch, cut.batches)
      .distributed(M, cut.down)
      .distributed(N, cut.across)
      .planes(M, cut.planes);
}

constexpr tile::Space<5> space_of(const Shape& shape) { return {shape.batch, shape.splits, shape.m, shape.n, shape.k}; }

/// Each unit sums its blocks in registers, straight from global memory.
template <class Config>
TILETUNE_KERNEL(256, 1)
unit(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
     typename Config::Output* c, Shape shape) {
  constexpr auto partitioning = unit_partitioning({.rows = Config::rows,
                                                   .columns = Config::lines * Config::line,
                                                   .down = Config::down,
                                                   .across = Config::across,
                                                   .batches = Config::batches,
                                                   .planes = Config::planes});
  // Rows past the edge repeat the last one: their sums are never written, and the walk needs no mask for them.
  const auto lhs = factor_view<M, false, false, tile::Boundary::clamp>(a, shape.a, shape.m, shape.k);
  const auto rhs = factor_view<N, Config::b_lines, false>(b, shape.b, shape.n, shape.k);
  partitioning.for_each_leaf(space_of(shape), [&](const Point& leaf) {
    const Index begin = leaf[Split] * shape.split_depth;
    tile::RegisterBlock<M, Config::rows, N, Config::lines, Config::line> block;
    block.template contract<Config::depth, K>(lhs, rhs, leaf.with(K, begin),
                                              leaf.with(K, least(begin + shape.split_depth, shape.k)));
    block.drain(leaf, Epilogue<Config>{bias, c, shape});
  });
}

}  // namespace tiletune::matmul
