#pragma once

#include "kernels/conv/window.cuh"

namespace tiletune::conv {

struct ImplicitJob {
  Window window;
  Grid pixels;  ///< Of a phase's targets.
  int padded_ins;
  int tiles_down;
  int tiles_across;
  /// The depth is cut into splits. Each has a [group, out, tap, padded in] of its own in a weight gradient, and a
  /// [row, column] for each tile in the other passes.
  int splits;
  int split_depth;
};

constexpr int joining_units = 128;
constexpr int joining_line = 4;

}  // namespace tiletune::conv
