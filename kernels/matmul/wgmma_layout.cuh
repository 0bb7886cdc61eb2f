#pragma once

#include "kernels/arch/target.cuh"

namespace tiletune::matmul {

/// All tiles are made of panels: 64 rows of 128 swizzled bytes.
constexpr int panel_rows = 64;
constexpr int panel_row_bytes = 128;
constexpr int panel_bytes = panel_rows * panel_row_bytes;
/// The swizzle reads address bits, so panels start on this boundary.
constexpr int panel_alignment = 1024;

constexpr int group_size = 4 * plane_size;

/// A cube of the wgmma kernel: its consumer groups, then a plane that loads, then a plane that stores for each group.
struct WgmmaLayout {
  int rows;
  int columns;
  int stages;
  int groups;
  int slots;  ///< Panels that each group can have on their way out.

  [[nodiscard]] constexpr int units() const { return (groups * (group_size + plane_size)) + plane_size; }
  [[nodiscard]] constexpr int stage_bytes() const { return (rows + columns) * panel_row_bytes; }
  [[nodiscard]] constexpr int buffer_bytes() const { return (stages * stage_bytes()) + (groups * slots * panel_bytes); }
  [[nodiscard]] constexpr int shared_bytes() const {
    return panel_alignment + buffer_bytes() + (16 * (stages + (groups * slots)));
  }
};

}  // namespace tiletune::matmul
