#pragma once

#include "kernels/arch/target.cuh"

// What every reduction kernel is told. Each function is a term of the elements, a way to combine terms, and a finish.
namespace tiletune::reduce {

enum class Term : unsigned char { itself, negated, magnitude, is_not_zero, is_zero };
enum class Combine : unsigned char { sum, product, largest };

/// Offsets or strides in the three operands.
struct Place {
  Index x;
  Index values;
  Index indices;

  [[nodiscard]] constexpr Place moved(const Place& strides, Index steps) const {
    return {x + (steps * strides.x), values + (steps * strides.values), indices + (steps * strides.indices)};
  }
};

constexpr int most_row_axes = 7;

struct Job {
  Index rows;
  Index length;
  Index k;
  Index divisor;  ///< The length for a mean, and otherwise 1.
  /// Each row may be cut into `parts` of `part_length`, whose results go to the workspace at these strides.
  Index parts;
  Index part_length;
  Index parked_row_stride;
  Index parked_part_stride;
  Place along;
  /// The other axes, merged where they can be, from the one with the shortest steps in x. Unused ones have extent 1.
  Index extents[most_row_axes];
  Place strides[most_row_axes];

  /// `Rank` is at least the number of axes in use.
  template <int Rank>
  [[nodiscard]] TILETUNE_DEVICE Place place_of(Index row) const {
    Place place{};
    TILETUNE_UNROLL
    for (int axis = 0; axis < Rank - 1; ++axis) {
      place = place.moved(strides[axis], row % extents[axis]);
      row /= extents[axis];
    }
    return place.moved(strides[Rank - 1], row);
  }
};

}  // namespace tiletune::reduce
