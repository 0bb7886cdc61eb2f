#pragma once

#include "kernels/conv/window.cuh"

namespace tiletune::conv {

/// Strides in a cube's scratch memory, in floats.
struct Pitches {
  int pixels[4];  ///< Images, z, y and x.
  int channel;
};

/// How a patch samples the source along one axis. Each of its sheets takes every `step`th pixel, from a start of its
/// own.
struct Sampling {
  int step;
  int period;  ///< Taps this far apart read the same sheet,
  int shift;   ///< this many pixels apart.
  int hop;     ///< The sheet's pixels from one target to the next.
};

/// A cube takes boxes of targets, for a slab of groups and a range of their panels of target channels. It copies the
/// sources of a box into a patch, padding included.
struct DirectJob {
  Window window;
  int transposed;
  int box[4];  ///< Images, z, y and x, as are the next two.
  int boxes[4];
  int spans[4];  ///< Of a sheet.
  Sampling samplings[3];
  int sheet_size;
  Pitches patch;
  Pitches targets;  ///< Of one panel's copy.
  /// Whether the terms of a sum are numbered with the taps innermost, and not the channels.
  int taps_innermost;
  int slab_groups;
  int slab_panels;
  /// Where the pieces of the scratch memory start, in words. The patch comes first.
  int targets_at;
  int panels_at;
  int places_at;
  int spots_at;
  int terms_at;
  /// Each takes a run of the boxes, and in a weight gradient has a part of its own.
  Index sharers;
  /// 0 where each panel is used once, so that all can take the same place.
  Index panel_stride;
  Index part_stride;

  [[nodiscard]] constexpr int sheets() const { return samplings[0].period * samplings[1].period * samplings[2].period; }
  [[nodiscard]] constexpr Index box_count() const { return Index{boxes[0]} * boxes[1] * boxes[2] * boxes[3]; }
};

}  // namespace tiletune::conv
