#pragma once

#include "kernels/arch/target.cuh"

namespace tiletune::matmul {

/// A factor's tile in shared memory: `span` rows or columns by `depth`, the same way round as in global memory.
struct StageLayout {
  int span;
  int depth;
  int element_bytes;
  bool depth_major;

  [[nodiscard]] constexpr int inner() const { return depth_major ? depth : span; }
  [[nodiscard]] constexpr int outer() const { return depth_major ? span : depth; }
  /// The padding spreads the rows that a plane reads together over all banks.
  [[nodiscard]] constexpr int pitch() const { return inner() + (depth_major ? 16 / element_bytes : 8); }
  [[nodiscard]] constexpr int elements() const { return outer() * pitch(); }
};

/// A tile of that layout.
template <class T, int Span, int Depth, bool DepthMajor>
struct Stage {
  using Element = T;
  static constexpr bool depth_major = DepthMajor;
  static constexpr int depth = Depth;
  static constexpr int inner = StageLayout{Span, Depth, sizeof(T), DepthMajor}.inner();
  static constexpr int outer = StageLayout{Span, Depth, sizeof(T), DepthMajor}.outer();
  static constexpr int pitch = StageLayout{Span, Depth, sizeof(T), DepthMajor}.pitch();
  static constexpr int elements = outer * pitch;

  [[nodiscard]] constexpr T* at(int index, int step) const {
    return data + (DepthMajor ? (index * pitch) + step : (step * pitch) + index);
  }

  T* data;
};

}  // namespace tiletune::matmul
