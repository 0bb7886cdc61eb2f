#pragma once

#include "kernels/conv/window.cuh"

namespace tiletune::conv {

/// A box of pixels in shared memory, each with its channels in 16-byte lines.
struct Patch {
  Grid pixels;
  Divisor lines;
  int count;  ///< Of its pixels. Those past the box are zeros.

  /// An odd number of lines, so that neighbouring pixels lie in different banks.
  [[nodiscard]] constexpr int pixel_bytes() const { return (lines.value() | 1) * 16; }
  [[nodiscard]] constexpr int bytes() const { return count * pixel_bytes(); }
  [[nodiscard]] constexpr int offset(int z, int y, int x) const {
    return ((((z * pixels.extents[1].value()) + y) * pixels.extents[2].value()) + x) * pixel_bytes();
  }
};

/// A cube keeps to one slab, and takes boxes of targets in turns with the slab's other cubes. A slab is a phase,
/// some neighbouring groups taken as one, a range of their target channels, and in a weight gradient a range of chunks.
/// A chunk is one line of channels under one tap.
struct PatchJob {
  Window window;
  Grid boxes;
  Patch source;
  Patch target;  ///< Only a weight gradient stages it.
  int merged;    ///< Groups in a slab.
  int column_slabs;
  int chunk_slabs;
  int chunks;  ///< In a slab, padding included.
  int sharers;

  [[nodiscard]] constexpr int slabs() const {
    return window.phases() * (window.groups / merged) * column_slabs * chunk_slabs;
  }
  [[nodiscard]] constexpr int box_count() const { return window.batch * boxes.volume(); }
};

}  // namespace tiletune::conv
