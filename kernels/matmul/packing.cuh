#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/matmul/views.cuh"
#include "kernels/tile/lookahead.cuh"
#include "kernels/tile/shuffle.cuh"

// How the CPU's blocked product cuts its work, and reads its factors.
namespace tiletune::matmul {

/// What a cube holds at a time, in whole register blocks. These are launch arguments, so all share one kernel.
struct Blocking {
  int rows;
  int columns;
  int depth;

  /// An odd number of cache lines, so that the rows of a strip do not evict each other.
  [[nodiscard]] constexpr int strip_pitch() const { return round_up(depth, 16) | 16; }
  [[nodiscard]] constexpr Index panel_floats() const { return round_up(Index{columns} * depth, 16); }
  [[nodiscard]] constexpr Index sum_floats() const { return round_up(Index{rows} * columns, 16); }
};

/// A box of the product. Its sums rest in the scratch space between the slices of their depth.
struct Slice {
  Point first;
  Point end;
  bool opens;
  bool closes;

  [[nodiscard]] Index extent(int axis) const { return end[axis] - first[axis]; }
  [[nodiscard]] bool is_empty() const { return extent(N) == 0; }

  [[nodiscard]] Slice strip(Index index, int rows) const {
    const Index row = first[M] + (index * rows);
    return {first.with(M, row), end.with(M, least(row + rows, end[M])), opens, closes};
  }
};

/// A cube's slices in order. Cubes share the panels of `Width` columns evenly, and each knows what it will need next.
template <int Width>
class Slices {
 public:
  Slices(const Shape& shape, const Blocking& blocking) : shape_(shape), blocking_(blocking) {
    const Index panels = tile_count(shape, blocking.rows, Width);
    panel_ = panels * arch::cube_index() / arch::cube_count();
    end_ = panels * (arch::cube_index() + 1) / arch::cube_count();
  }

  /// Empty ones follow the last.
  Slice next() {
    Point first = last_.first.with(K, last_.end[K]);
    Point end = last_.end;
    if (last_.closes) {
      if (panel_ == end_) {
        return {};
      }
      work_ = locate(shape_, static_cast<u32>(panel_), blocking_.rows, Width, 1);
      const Index left = least(end_ - panel_, ceil_div(shape_.n - work_.column, Width));
      const Index panels = ceil_div(left, ceil_div(left, blocking_.columns / Width));
      panel_ += panels;
      first = corner_of(work_);
      end = first.with(M, least(first[M] + blocking_.rows, shape_.m))
                .with(N, least(first[N] + (panels * Width), shape_.n));
    }
    end.at[K] = least(first[K] + blocking_.depth, work_.depth_end);
    last_ = {.first = first, .end = end, .opens = last_.closes, .closes = end[K] == work_.depth_end};
    return last_;
  }

 private:
  const Shape& shape_;
  const Blocking& blocking_;
  Index panel_;
  Index end_;
  Work work_{};
  Slice last_{.closes = true};
};

template <int Along, class View>
inline Index stride_along(const View& operand) {
  return operand.address(Point{}.with(Along, 1)) - operand.data;
}

/// Prefetches an operand's part of a slice, if it is contiguous along either of its axes.
template <int Row, int Column, class View>
inline Lookahead lookahead(const View& operand, const Slice& slice, Index steps) {
  constexpr int inner = View::has_lines_along(Column) ? Column : Row;
  constexpr int outer = View::has_lines_along(Column) ? Row : Column;
  if (!View::has_lines_along(inner) || slice.is_empty()) {
    return {};
  }
  return {operand.address(slice.first), stride_along<outer>(operand), slice.extent(outer), slice.extent(inner), steps};
}

/// Copies a strip of a as f32, in the orientation that it has, and returns a view of the copy.
template <class Config, class View>
inline auto pack_strip(const View& a, float* to, const Slice& strip, const Blocking& blocking) {
  constexpr int line = Config::line;
  constexpr bool along_depth = !View::has_lines_along(M);
  constexpr int inner = along_depth ? K : M;
  constexpr int outer = along_depth ? M : K;
  const tile::Extent<along_depth ? tile::dynamic : round_up(Config::rows, line)> pitch(blocking.strip_pitch());
  const Index outers = along_depth ? Config::rows : strip.extent(K);
  const Index inners = along_depth ? strip.extent(K) : Config::rows;
  const auto copy_lines = [&]<bool Masked>(Index begin, Index end) {
    for (Index i = 0; i < outers; ++i) {
      for (Index j = begin; j < end; j += line) {
        tile::store_line(to + (i * pitch.value()) + j,
                         a.template load<inner, line, Masked>(strip.first.moved(outer, i).moved(inner, j)));
      }
    }
  };
  // Along m, whole lines run on into the next strip.
  const Index whole = along_depth ? inners / line * line : round_up(inners, line);
  const bool is_inside = a.holds(strip.first.moved(outer, outers - 1).moved(inner, whole - 1));
  if (is_inside) {
    copy_lines.template operator()<false>(0, whole);
  }
  if (!is_inside || whole < inners) {
    copy_lines.template operator()<true>(is_inside ? whole : 0, inners);
  }
  return tile::project(to, unbounded<outer>(pitch), unbounded<inner>(tile::Extent<1>()));
}

/// A strip of a, counted from its corner. In place, rows past the edge repeat the last one.
template <class Config, class View>
inline auto strip_of(const View& a, float* scratch, const Slice& strip, const Blocking& blocking) {
  if constexpr (Config::pack_a) {
    return pack_strip<Config>(a, scratch, strip, blocking);
  } else {
    return tile::project(
        a.address(strip.first),
        tile::dimension<tile::Boundary::clamp>(tile::axis<M>(), strip.extent(M), tile::Extent(stride_along<M>(a))),
        unbounded<K>(tile::Extent<1>()));
  }
}

/// Copies a slice of b as f32 into panels one register block wide, [panel][depth][column].
template <class Config, class View>
inline void pack_panels(const View& b, float* to, const Slice& slice) {
  constexpr int line = Config::line;
  constexpr int width = Config::lines * line;
  const Index depth = slice.extent(K);
  const auto source = [&](Index column, Index step) { return slice.first.moved(N, column).moved(K, step); };
  const auto place = [&](u64 column, Index step) {
    return to + (column / width * width * depth) + (step * width) + (column % width);
  };

  Index packed_columns = slice.extent(N) / line * line;
  Index packed_depth = depth;
  if constexpr (View::has_lines_along(K)) {
    packed_columns = round_up(slice.extent(N), line);
    packed_depth = depth / line * line;
    for (Index column = 0; column < packed_columns; column += line) {
      for (Index step = 0; step < packed_depth; step += line) {
        tile::Line<float, line> square[line];
        TILETUNE_UNROLL
        for (int i = 0; i < line; ++i) {
          square[i] = b.template load<K, line, false>(source(least(column + i, slice.extent(N) - 1), step));
        }
        tile::transpose(square);
        TILETUNE_UNROLL
        for (int i = 0; i < line; ++i) {
          tile::store_line(place(column, step + i), square[i]);
        }
      }
    }
  } else {
    for (Index step = 0; step < depth; ++step) {
      for (Index column = 0; column < packed_columns; column += line) {
        // The pieces of rows are too short for the processor to see the next ones coming.
        arch::prefetch_if(true, b.address(source(column, step + 8)));
        tile::store_line(place(column, step), b.template load<N, line, false>(source(column, step)));
      }
    }
  }
  for (Index column = 0; column < round_up(slice.extent(N), width); column += line) {
    for (Index step = column < packed_columns ? packed_depth : 0; step < depth; ++step) {
      tile::store_line(place(column, step), column < slice.extent(N)
                                                ? b.template load<N, line, true>(source(column, step))
                                                : tile::Line<float, line>{});
    }
  }
}

}  // namespace tiletune::matmul
