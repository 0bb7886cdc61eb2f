#pragma once

#include "kernels/arch/lanes.cuh"

namespace tiletune::tile {

/// A power of two of values that move and compute together: a SIMD register on the CPU, and elsewhere
/// the registers of one wide access.
template <class T, int Width>
struct Line {
  static constexpr bool is_vector = simd && Width > 1;

  TILETUNE_DEVICE static Line splat(T value) {
    Line line{};
    if constexpr (is_vector) {
      line.at = value - line.at;  // Unlike an addition, this keeps a negative zero and costs nothing.
    } else {
      TILETUNE_UNROLL
      for (T& lane : line.at) {
        lane = value;
      }
    }
    return line;
  }

  typename Lanes<T, Width>::Type at;
};

/// Applies `function` lane by lane. It must be generic, because on the CPU it receives whole vectors.
template <class Function, class T, int Width, class... Others>
TILETUNE_DEVICE Line<T, Width> lanewise(Function function, const Line<T, Width>& first, const Others&... others) {
  if constexpr (Line<T, Width>::is_vector) {
    return {function(first.at, others.at...)};
  } else {
    Line<T, Width> result;
    TILETUNE_UNROLL
    for (int lane = 0; lane < Width; ++lane) {
      result.at[lane] = function(first.at[lane], others.at[lane]...);
    }
    return result;
  }
}

template <class T, int Width>
TILETUNE_DEVICE Line<T, Width> operator+(const Line<T, Width>& a, const Line<T, Width>& b) {
  return lanewise([](auto x, auto y) { return x + y; }, a, b);
}

template <int Width>
TILETUNE_DEVICE Line<float, Width> multiply_add(const Line<float, Width>& a, const Line<float, Width>& b,
                                                const Line<float, Width>& sum) {
  return lanewise([](auto x, auto y, auto z) { return (x * y) + z; }, a, b, sum);
}

/// Adds halves to each other, which SIMD registers do in few steps.
template <int Width>
TILETUNE_DEVICE float sum_of_lanes(const Line<float, Width>& line) {
  if constexpr (Width == 1) {
    return line.at[0];
  } else {
    Line<float, Width / 2> low{};
    Line<float, Width / 2> high{};
    TILETUNE_UNROLL
    for (int lane = 0; lane < Width / 2; ++lane) {
      low.at[lane] = line.at[lane];
      high.at[lane] = line.at[(Width / 2) + lane];
    }
    return sum_of_lanes(low + high);
  }
}

}  // namespace tiletune::tile
