#pragma once

#include "kernels/arch/async_copy.cuh"
#include "kernels/matmul/stage.cuh"
#include "kernels/matmul/views.cuh"

// The multi-buffered cp.async pipeline under the staged and mma strategies.
namespace tiletune::matmul {

/// Copies a factor's tiles into stages, one step of the depth after another, with zeros past the edges.
/// `Line` is the elements a copy: 16 bytes of them, or a single 4-byte one where rows are not aligned.
template <class Tile, int Line, int Units>
class FactorLoader {
  using T = typename Tile::Element;
  static constexpr int across = least(Tile::inner / Line, Units);
  static constexpr int down = Units / across;
  static_assert(Units % across == 0 && Tile::inner % (across * Line) == 0);

 public:
  TILETUNE_DEVICE FactorLoader(const T* data, const Strides& strides, const Work& work, int first, int extent)
      : outer_stride_(Tile::depth_major ? strides.row : strides.column),
        inner_stride_(Line > 1 ? 1 : (Tile::depth_major ? strides.column : strides.row)),
        outer_(arch::unit_index() / across),
        inner_(arch::unit_index() % across * Line),
        span_left_(extent - first),
        depth_left_(work.depth_end - work.depth_begin),
        next_(data + (work.batch * strides.batch) + (first * strides.row) + (work.depth_begin * strides.column) +
              (outer_ * outer_stride_) + (inner_ * inner_stride_)) {}

  TILETUNE_DEVICE void load_next(Tile tile) {
    const int outer_left = (Tile::depth_major ? span_left_ : depth_left_) - outer_;
    const int inner_left = (Tile::depth_major ? depth_left_ : span_left_) - inner_;
    T* to = tile.data + (outer_ * Tile::pitch) + inner_;
    TILETUNE_UNROLL
    for (int column = 0; column < Tile::inner; column += across * Line) {
      const int present = least(greatest(inner_left - column, 0), Line) * static_cast<int>(sizeof(T));
      const T* from = next_ + (column * inner_stride_);
      TILETUNE_UNROLL
      for (int row = 0; row < Tile::outer; row += down) {
        if (Tile::outer % down == 0 || outer_ + row < Tile::outer) {
          arch::copy_async<Line * sizeof(T)>(to + (row * Tile::pitch) + column, from, row < outer_left ? present : 0);
        }
        from += down * outer_stride_;
      }
    }
    depth_left_ -= Tile::depth;
    next_ += Tile::depth * (Tile::depth_major ? inner_stride_ : outer_stride_);
  }

 private:
  Index outer_stride_;
  Index inner_stride_;
  int outer_;
  int inner_;
  int span_left_;
  int depth_left_;
  const T* next_;
};

template <class Config>
using StageOfA = Stage<typename Config::Input, Config::rows, Config::depth, Config::a_depth_major>;
template <class Config>
using StageOfB = Stage<typename Config::Input, Config::columns, Config::depth, Config::b_depth_major>;

/// Calls `multiply(a, b)` on each step's stages, while the next `Config::stages - 1` steps are on their way.
template <class Config, class LoaderA, class LoaderB, class Multiply>
TILETUNE_DEVICE void run_pipeline(int steps, LoaderA a, LoaderB b, Multiply multiply) {
  using A = StageOfA<Config>;
  using B = StageOfB<Config>;
  auto* shared = reinterpret_cast<typename Config::Input*>(arch::shared_memory());
  const auto start_of = [&](int stage) { return shared + (stage * (A::elements + B::elements)); };

  int filling = 0;
  int reading = 0;
  TILETUNE_NO_UNROLL
  for (int step = 1 - Config::stages; step < steps; ++step) {
    if (step >= 0) {
      // The barrier shows this step's copies to all, and frees the stage that the last step read.
      arch::wait_copies<Config::stages - 2>();
      arch::sync_cube();
    }
    if (step + Config::stages - 1 < steps) {
      a.load_next(A{start_of(filling)});
      b.load_next(B{start_of(filling) + A::elements});
      filling = filling + 1 == Config::stages ? 0 : filling + 1;
    }
    arch::commit_copies();
    if (step >= 0) {
      multiply(A{start_of(reading)}, B{start_of(reading) + A::elements});
      reading = reading + 1 == Config::stages ? 0 : reading + 1;
    }
  }
}

/// A cube's tile of a plain matmul. The staged and mma kernels take anything with these two members.
template <class Config>
struct StridedTile {
  template <class Multiply>
  TILETUNE_DEVICE void run(Multiply multiply) const {
    const Shape& shape = epilogue.shape;
    run_pipeline<Config>(
        ceil_div(work.depth_end - work.depth_begin, Config::depth),
        FactorLoader<StageOfA<Config>, Config::a_line, Config::units>(a, shape.a, work, work.row, shape.m),
        FactorLoader<StageOfB<Config>, Config::b_line, Config::units>(b, shape.b, work, work.column, shape.n),
        multiply);
  }

  template <int Width>
  TILETUNE_DEVICE void write(int row, int column, const tile::Line<float, Width>& sums) const {
    epilogue.write(corner_of(work).moved(M, row).moved(N, column), sums);
  }

  const typename Config::Input* a;
  const typename Config::Input* b;
  Epilogue<Config> epilogue;
  Work work = locate(epilogue.shape, arch::cube_index(), Config::rows, Config::columns, 8);
};

}  // namespace tiletune::matmul
