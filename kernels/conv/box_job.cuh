#pragma once

#include "kernels/conv/window.cuh"

namespace tiletune::conv {

struct BoxJob {
  Axis axes[3];  ///< Of one phase.
  int first_taps[3];
  int tap_steps[3];
  Grid boxes;  ///< Over the targets.
  int box[4];  ///< The extents of one, and last how many images it has.
  int box_count;
  int outs;
  int slices;  ///< Of the source's channels, 128 bytes each.
  int tiles_down;
  int tiles_across;
  int splits;
  int split_boxes;

  [[nodiscard]] TILETUNE_DEVICE Pixel corner(int index) const {
    const Pixel place = boxes.pixel(index);
    return {{place.at[0] * box[0], place.at[1] * box[1], place.at[2] * box[2]}, place.image * box[3]};
  }
};

}  // namespace tiletune::conv
