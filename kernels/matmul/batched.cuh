#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/matmul/batched_layout.cuh"
#include "kernels/matmul/views.cuh"
#include "kernels/tile/register_block.cuh"

// Many small products of a size known at compile time. A cube brings several whole ones into shared memory
// with coalesced loads, and each unit then takes a block of one.
namespace tiletune::matmul {

/// The lines of a factor's matrices that one unit brings in. All are requested before any is awaited.
template <class Config, int Outer, int Extent, bool DepthMajor, int Width>
class BatchedLoads {
  static constexpr int along = DepthMajor ? K : Outer;
  static constexpr int across = DepthMajor ? Outer : K;
  static constexpr int row_lines = (DepthMajor ? Config::k : Extent) / Width;
  static constexpr int matrix_lines = row_lines * (DepthMajor ? Extent : Config::k);
  static constexpr int count = ceil_div(Config::matrices * matrix_lines, Config::units);

 public:
  TILETUNE_DEVICE BatchedLoads(const typename Config::Input* data, const Strides& strides, int extent, int matrices) {
    TILETUNE_UNROLL
    for (int i = 0; i < count; ++i) {
      const Point at = point(i);
      lines_[i] = tile::load_line_if<Width>(
          at[Batch] < matrices && at[Outer] < extent,
          data + (at[Batch] * strides.batch) + (at[Outer] * strides.row) + (at[K] * strides.column));
    }
  }

  template <class View>
  TILETUNE_DEVICE void store(const View& shared) const {
    TILETUNE_UNROLL
    for (int i = 0; i < count; ++i) {
      if (point(i)[Batch] < Config::matrices) {
        shared.template store<along>(point(i), lines_[i]);
      }
    }
  }

 private:
  TILETUNE_DEVICE static Point point(int i) {
    const u32 index = (i * Config::units) + arch::unit_index();
    return Point{index / matrix_lines}
        .with(across, index % matrix_lines / row_lines)
        .with(along, index % row_lines * Width);
  }

  tile::Line<float, Width> lines_[count];
};

template <class Config>
TILETUNE_KERNEL(Config::units, 1)
batched(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
        typename Config::Output* c, Shape shape) {
  constexpr BatchedLayout layout{Config::m, Config::n, Config::k, Config::rows};
  constexpr tile::Boundary none = tile::Boundary::none;
  const Index first = Index{arch::cube_index()} * Config::matrices;
  const auto matrices = static_cast<int>(least(shape.batch - first, Config::matrices));

  auto* shared = reinterpret_cast<float*>(arch::shared_memory());
  const auto batch = tile::dimension<none>(tile::axis<Batch>(), 0, tile::Extent<layout.floats()>());
  const auto rhs =
      tile::project(shared, batch, tile::dimension<none>(tile::axis<K>(), 0, tile::Extent<layout.b_pitch()>()),
                    tile::dimension<none>(tile::axis<N>(), 0, tile::Extent<1>()));
  // A dynamic stride, because rows at an odd pitch are not aligned lines.
  const auto lhs = tile::project(shared + layout.b_floats(), batch,
                                 tile::dimension<none>(tile::axis<M>(), 0, tile::Extent<layout.a_pitch()>()),
                                 tile::dimension<none>(tile::axis<K>(), 0, tile::Extent(1)));

  const BatchedLoads<Config, M, round_up(Config::m, Config::rows), Config::a_depth_major, Config::a_line> left(
      a + (first * shape.a.batch), shape.a, Config::m, matrices);
  const BatchedLoads<Config, N, layout.b_pitch(), Config::b_depth_major, Config::b_line> right(
      b + (first * shape.b.batch), shape.b, Config::n, matrices);
  left.store(lhs);
  right.store(rhs);
  arch::sync_cube();

  constexpr int blocks = layout.blocks();
  constexpr int across = ceil_div(Config::n, 4);
  for (int index = arch::unit_index(); index < matrices * blocks; index += Config::units) {
    const Point corner{index / blocks, 0, index % blocks / across * Config::rows, index % across * 4, 0};
    tile::RegisterBlock<M, Config::rows, N, 1, 4> block;
    block.template contract<least(Config::k, 16), K>(lhs, rhs, corner, corner.with(K, Config::k));
    block.drain(corner.moved(Batch, first), Epilogue<Config>{bias, c, shape});
  }
}

}  // namespace tiletune::matmul
