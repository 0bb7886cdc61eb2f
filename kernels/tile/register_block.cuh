#pragma once

#include "kernels/tile/projection.cuh"

namespace tiletune::tile {

/// A leaf's sums in registers: `Rows` along one axis by `Lines` lines along another.
template <int RowAxis, int Rows, int LineAxis, int Lines, int Width>
class RegisterBlock {
 public:
  using Values = Line<float, Width>;

  /// Adds lhs · rhs over the contracted `Axes`, from `corner` up to `end`; the last of them is walked `Depth` steps
  /// at a time. Where both operands use the line axis it is a batch axis, as the channel of a depthwise convolution.
  template <int Depth, int... Axes, class Lhs, class Rhs, int Rank>
  TILETUNE_DEVICE void contract(const Lhs& lhs, const Rhs& rhs, const Point<Rank>& corner, const Point<Rank>& end) {
    static_assert(!Rhs::uses(RowAxis), "all rows share the right-hand lines");
    Point<Rank> last = corner.moved(RowAxis, Rows - 1).moved(LineAxis, (Lines * Width) - 1);
    ((last.at[Axes] = end[Axes] - 1), ...);
    if (lhs.holds(corner, last) && rhs.holds(corner, last)) {
      walk<false, Depth, Axes...>(lhs, rhs, corner, end);
    } else {
      walk<true, 1, Axes...>(lhs, rhs, corner, end);
    }
  }

  /// Parks the sums in packed memory, between slices of the contracted axes.
  TILETUNE_DEVICE void save_to(float* parked) const {
    TILETUNE_UNROLL
    for (int i = 0; i < Rows * Lines; ++i) {
      store_line(parked + (i * Width), sums_[i / Lines][i % Lines]);
    }
  }

  TILETUNE_DEVICE void add_from(const float* parked) {
    TILETUNE_UNROLL
    for (int i = 0; i < Rows * Lines; ++i) {
      sums_[i / Lines][i % Lines] = sums_[i / Lines][i % Lines] + load_line<Width>(parked + (i * Width));
    }
  }

  /// Hands each line of sums to `sink.write<Masked>(point, sums)`, unmasked if `sink.has_lines(first, last)`.
  template <int Rank, class Sink>
  TILETUNE_DEVICE void drain(const Point<Rank>& corner, const Sink& sink) const {
    const auto point = [&](int i) {
      return corner.moved(RowAxis, i / Lines).moved(LineAxis, Index{i % Lines} * Width);
    };
    if (sink.has_lines(corner, point((Rows * Lines) - 1).moved(LineAxis, Width - 1))) {
      TILETUNE_UNROLL
      for (int i = 0; i < Rows * Lines; ++i) {
        sink.template write<false>(point(i), sums_[i / Lines][i % Lines]);
      }
      return;
    }
    // Through a copy, the CPU can keep this loop rolled, and so quick to compile, without moving the sums to memory.
    Values copy[Rows * Lines];
    TILETUNE_UNROLL
    for (int i = 0; i < Rows * Lines; ++i) {
      copy[i] = sums_[i / Lines][i % Lines];
    }
    TILETUNE_UNROLL_ON_GPU
    for (int i = 0; i < Rows * Lines; ++i) {
      sink.template write<true>(point(i), copy[i]);
    }
  }

 private:
  template <bool Masked, int Depth, int Axis, int... Inner, class Lhs, class Rhs, int Rank>
  TILETUNE_DEVICE void walk(const Lhs& lhs, const Rhs& rhs, Point<Rank> at, const Point<Rank>& end) {
    if constexpr (sizeof...(Inner) == 0 && Depth > 1) {
      for (; at[Axis] + Depth <= end[Axis]; at.at[Axis] += Depth) {
        TILETUNE_UNROLL
        for (int step = 0; step < Depth; ++step) {
          add<Masked>(lhs, rhs, at.moved(Axis, step));
        }
      }
    }
    TILETUNE_NO_UNROLL
    for (Index left = end[Axis] - at[Axis]; left > 0; --left, ++at.at[Axis]) {
      if constexpr (sizeof...(Inner) == 0) {
        add<Masked>(lhs, rhs, at);
      } else {
        walk<Masked, Depth, Inner...>(lhs, rhs, at, end);
      }
    }
  }

  template <bool Masked, class Lhs, class Rhs, int Rank>
  TILETUNE_DEVICE void add(const Lhs& lhs, const Rhs& rhs, const Point<Rank>& at) {
    Values right[Lines];
    TILETUNE_UNROLL
    for (int line = 0; line < Lines; ++line) {
      right[line] = rhs.template load<LineAxis, Width, Masked>(at.moved(LineAxis, Index{line} * Width));
    }
    TILETUNE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      Values left{};
      TILETUNE_UNROLL
      for (int line = 0; line < Lines; ++line) {
        if (line == 0 || Lhs::uses(LineAxis)) {
          left =
              lhs.template load<LineAxis, Width, Masked>(at.moved(RowAxis, row).moved(LineAxis, Index{line} * Width));
        }
        sums_[row][line] = multiply_add(left, right[line], sums_[row][line]);
      }
    }
  }

  Values sums_[Rows][Lines] = {};
};

}  // namespace tiletune::tile
