#pragma once

#include "kernels/conv/window.cuh"

namespace tiletune::conv {

struct ImplicitJob {
  Window window;
  Grid pixels;  ///< Of a phase's targets.
  int padded_ins;
  int tiles_down;
  int tiles_across;
  /// A weight gradient's pixels are cut into splits, each with a [group, out, tap, padded in] of its own.
  int splits;
  int split_pixels;
};

}  // namespace tiletune::conv
