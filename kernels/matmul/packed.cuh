#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/matmul/views.cuh"
#include "kernels/tile/register_block.cuh"

// The CPU's blocked product. A cube is one thread, and its shared memory is that thread's scratch space.
namespace tiletune::matmul {

/// What a cube holds at a time, in whole register blocks. These are launch arguments, so all share one kernel.
struct Blocking {
  int rows;
  int columns;
  int depth;

  /// An odd number of cache lines, so that the rows of a strip do not evict each other.
  static constexpr int pitch(int extent) { return round_up(extent, 16) | 16; }

  [[nodiscard]] constexpr Index a_floats() const { return Index{pitch(rows)} * pitch(depth); }
  [[nodiscard]] constexpr Index b_floats() const { return round_up(Index{columns} * depth, 16); }
  [[nodiscard]] constexpr Index sum_floats() const { return round_up(Index{rows} * columns, 16); }
};

/// Copies a box of a as f32, in the orientation that it has, and returns a view of the copy.
template <class Config, class Source>
TILETUNE_DEVICE auto pack_a(const Source& a, float* to, const Point& first, const Point& end,
                            const Blocking& blocking) {
  constexpr int inner = Config::a_depth_major ? K : M;
  constexpr int outer = Config::a_depth_major ? M : K;
  constexpr tile::Boundary none = tile::Boundary::none;
  const int pitch = Blocking::pitch(Config::a_depth_major ? blocking.depth : blocking.rows);
  const auto copy = tile::project(to, tile::dimension<none>(tile::axis<outer>(), 0, tile::Extent(pitch), -first[outer]),
                                  tile::dimension<none>(tile::axis<inner>(), 0, tile::Extent<1>(), -first[inner]));
  const Point padded = end.with(M, first[M] + round_up(end[M] - first[M], Config::rows));
  for (Point at = first; at[outer] < padded[outer]; ++at.at[outer]) {
    for (at.at[inner] = first[inner]; at[inner] < padded[inner]; at.at[inner] += Config::line) {
      copy.template store<inner>(at, a.template load<inner, Config::line, true>(at));
    }
  }
  return copy;
}

/// Copies a box of b as f32 into panels one register block wide, [panel][depth][column], padded with zeros.
template <class Config, class Source>
TILETUNE_DEVICE void pack_b(const Source& b, float* to, const Point& first, const Point& end) {
  constexpr int width = Config::lines * Config::line;
  const Index depth = end[K] - first[K];
  const Index columns = round_up(end[N] - first[N], width);
  const Index whole = (end[N] - first[N]) / Config::line * Config::line;
  const auto copy = [&]<bool Masked>(u64 column, Index step) {
    tile::store_line(to + (column / width * width * depth) + (step * width) + (column % width),
                     b.template load<N, Config::line, Masked>(first.moved(N, column).moved(K, step)));
  };
  // Read in the order of memory.
  const Index outer = Config::b_lines ? depth : whole / Config::line;
  const Index inner = Config::b_lines ? whole / Config::line : depth;
  for (Index i = 0; i < outer; ++i) {
    for (Index j = 0; j < inner; ++j) {
      if constexpr (Config::b_lines) {
        // The pieces of rows are too short for the processor to see the next ones coming.
        __builtin_prefetch(b.address(first.moved(N, j * Config::line).moved(K, i + 16)));
      }
      copy.template operator()<false>((Config::b_lines ? j : i) * Config::line, Config::b_lines ? i : j);
    }
  }
  for (Index column = whole; column < columns; column += Config::line) {
    for (Index step = 0; step < depth; ++step) {
      copy.template operator()<true>(column, step);
    }
  }
}

/// Adds one slice of the depth to a cube's sums. A strip of a stays in the first cache while the panels pass by.
template <class Config, class Lhs>
TILETUNE_DEVICE void multiply_slice(const Lhs& lhs, const float* panels, float* sums, const Point& first,
                                    const Point& end, const Work& work, const Epilogue<Config>& epilogue) {
  constexpr int width = Config::lines * Config::line;
  constexpr tile::Boundary none = tile::Boundary::none;
  for (Point at = first; at[M] < end[M]; at.at[M] += Config::rows) {
    for (at.at[N] = first[N]; at[N] < end[N]; at.at[N] += width) {
      const auto rhs = tile::project(panels + ((at[N] - first[N]) * (end[K] - first[K])),
                                     tile::dimension<none>(tile::axis<K>(), 0, tile::Extent<width>(), -first[K]),
                                     tile::dimension<none>(tile::axis<N>(), 0, tile::Extent<1>(), -at[N]));
      tile::RegisterBlock<M, Config::rows, N, Config::lines, Config::line> block;
      block.template contract<1, K>(lhs, rhs, at, end);
      if (first[K] > work.depth_begin) {
        block.add_from(sums);
      }
      if (end[K] < work.depth_end) {
        block.save_to(sums);
      } else {
        block.drain(at, epilogue);
      }
      sums += Config::rows * width;
    }
  }
}

template <class Config>
TILETUNE_KERNEL(1, 1)
packed(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
       typename Config::Output* c, Shape shape, Blocking blocking) {
  const Work work = locate(shape, arch::cube_index(), blocking.rows, blocking.columns, 1);
  auto* panels = reinterpret_cast<float*>(arch::shared_memory());
  float* sums = panels + blocking.b_floats();
  const Epilogue<Config> epilogue{bias, c, shape};
  const auto rhs = factor_view<N, Config::b_lines, false>(b, shape.b, shape.n, shape.k);

  for (Point first = corner_of(work); first[K] < work.depth_end; first.at[K] += blocking.depth) {
    const Point end = first.with(M, least(work.row + blocking.rows, shape.m))
                          .with(N, least(work.column + blocking.columns, shape.n))
                          .with(K, least(first[K] + blocking.depth, work.depth_end));
    pack_b<Config>(rhs, panels, first, end);
    if constexpr (Config::pack_a) {
      constexpr bool along_depth = Config::a_depth_major;
      const auto lhs = factor_view < M, Config::a_lines && !along_depth,
                 Config::a_lines && along_depth > (a, shape.a, shape.m, shape.k);
      multiply_slice(pack_a<Config>(lhs, sums + blocking.sum_floats(), first, end, blocking), panels, sums, first, end,
                     work, epilogue);
    } else {
      multiply_slice(factor_view<M, false, true, tile::Boundary::clamp>(a, shape.a, shape.m, shape.k), panels, sums,
                     first, end, work, epilogue);
    }
  }
}

}  // namespace tiletune::matmul
