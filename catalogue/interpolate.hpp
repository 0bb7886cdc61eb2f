#pragma once

#include <array>

#include "catalogue/operation.hpp"
#include "catalogue/problem.hpp"

namespace tiletune {

Operation interpolate_operation();

enum class InterpolateMode : uint8_t { nearest, nearest_exact, bilinear, bicubic, lanczos3 };

constexpr std::array<std::string_view, 5> interpolate_mode_names{"nearest", "nearest_exact", "bilinear", "bicubic",
                                                                 "lanczos3"};

/// The pixels of x that make one of y, along each axis.
constexpr int taps_of(InterpolateMode mode) { return std::array{1, 1, 2, 4, 6}.at(static_cast<size_t>(mode)); }

/// A view of an interpolate problem. Operands are [batch, rows, columns, channels], and `x` and `y` keep their forward
/// meaning in the gradient, which reads `y` and writes `x`.
struct Interpolate {
  explicit Interpolate(const Problem& problem);

  [[nodiscard]] int taps() const { return taps_of(mode); }

  InterpolateMode mode;
  bool align_corners;  ///< Never set in the nearest modes, which ignore it.
  bool is_gradient;
  const Operand& source;  ///< The operand that is read.
  const Operand& target;  ///< The operand that is written.
  const Operand& x;
  const Operand& y;
  int64_t batch;
  int64_t channels;
};

}  // namespace tiletune
