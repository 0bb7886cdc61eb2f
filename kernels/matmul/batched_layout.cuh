#pragma once

#include "kernels/arch/target.cuh"

namespace tiletune::matmul {

/// One product's factors in shared memory, as f32, padded to whole blocks of `rows` × 4.
struct BatchedLayout {
  int m;
  int n;
  int k;
  int rows;

  [[nodiscard]] constexpr int blocks() const { return ceil_div(m, rows) * ceil_div(n, 4); }
  /// Odd, so that the rows that a plane reads together lie in different banks.
  [[nodiscard]] constexpr int a_pitch() const { return k | 1; }
  [[nodiscard]] constexpr int b_pitch() const { return round_up(n, 4); }
  [[nodiscard]] constexpr int b_floats() const { return k * b_pitch(); }
  [[nodiscard]] constexpr int floats() const { return b_floats() + round_up(round_up(m, rows) * a_pitch(), 4); }
};

}  // namespace tiletune::matmul
