#pragma once

#include "kernels/arch/target.cuh"

namespace tiletune::tile {

constexpr Index dynamic = -1;

/// An extent, stride or scale, known when the kernel is compiled or, by default, when it is launched.
template <Index Value = dynamic>
struct Extent {
  static constexpr Index known = Value;

  constexpr Extent() = default;
  /// Ignores the value that a launch passes, so that a kernel reads the same either way.
  constexpr explicit Extent(Index /*value*/) {}
  [[nodiscard]] constexpr Index value() const { return Value; }
};

template <>
struct Extent<dynamic> {
  static constexpr Index known = dynamic;

  constexpr explicit Extent(Index value) : value_(value) {}
  [[nodiscard]] constexpr Index value() const { return value_; }

 private:
  Index value_;
};

/// A coordinate on each logical axis. A kernel names its axes with an enum.
template <int Rank>
struct Point {
  constexpr Index operator[](int axis) const { return at[axis]; }

  [[nodiscard]] constexpr Point with(int axis, Index coordinate) const {
    Point result = *this;
    result.at[axis] = coordinate;
    return result;
  }

  [[nodiscard]] constexpr Point moved(int axis, Index by) const { return with(axis, at[axis] + by); }

  Index at[Rank];
};

/// The extent of each logical axis.
template <int Rank>
using Space = Point<Rank>;

}  // namespace tiletune::tile
