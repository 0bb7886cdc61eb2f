#pragma once

#include "kernels/conv/window.cuh"

namespace tiletune::depthwise {

/// Images of channels, each a grid of pixels.
struct Sheets {
  int rows;
  int columns;
  Index image_stride;
  Index channel_stride;
  Index row_stride;
  Index column_stride;

  [[nodiscard]] constexpr bool has(int row, int column) const {
    return row >= 0 && row < rows && column >= 0 && column < columns;
  }

  [[nodiscard]] constexpr Index offset(int image, int channel, int row, int column) const {
    return (image * image_stride) + (channel * channel_stride) + (row * row_stride) + (column * column_stride);
  }
};

/// A cube computes one tile of one of the target's images, for a slab of channels. Each term of its sum is a box of
/// taps in one image. A weight gradient's taps are the pixels of y, and its target's images are its parts.
struct BandedJob {
  Sheets source;
  Sheets taps;
  Sheets target;
  int top;  ///< The padding.
  int left;
  int channels;
  int slabs;
  conv::Grid tiles;
  conv::Grid boxes;
  int terms;  ///< In all images.
  int terms_per_cube;
  Index bias_stride;
};

/// A plane's share of shared memory, for one channel. Sizes are in words, which hold two elements.
struct BandedLayout {
  int rows;  ///< Of a tile of targets.
  int columns;
  int tap_rows;  ///< Of a box of taps.
  int tap_columns;
  int lead;  ///< Columns of sources before the first that is needed.

  /// Each is one product deep: 16 columns of sources.
  [[nodiscard]] constexpr int chunks() const { return ceil_div(lead + columns + tap_columns - 1, 16); }
  [[nodiscard]] constexpr int source_rows() const { return rows + tap_rows - 1; }
  /// An odd number of lines, so that the rows of a matrix lie in different banks.
  [[nodiscard]] constexpr int source_pitch() const { return (chunks() * 8) + 4; }
  [[nodiscard]] constexpr int source_words() const { return source_rows() * source_pitch(); }

  /// A band's diagonal `j` is the 8×8 matrix of taps 8j - lead + row - column.
  [[nodiscard]] constexpr int diagonals() const { return ((tap_columns + 6 + lead) / 8) + 1; }
  [[nodiscard]] constexpr bool has_diagonal(int j) const { return (8 * j) + 7 >= lead && j < diagonals(); }
  [[nodiscard]] constexpr int tap_pitch() const { return (tap_columns / 2) + 1; }
  /// Of each of the two tables of taps. They start half the banks apart.
  [[nodiscard]] constexpr int table_words() const { return round_up(tap_rows * tap_pitch(), 32) + 16; }

  [[nodiscard]] constexpr int sum_pitch() const { return columns | 8; }
  /// The sums take the place of the rest.
  [[nodiscard]] constexpr int words() const {
    return greatest(source_words() + (2 * table_words()), rows * sum_pitch());
  }
};

}  // namespace tiletune::depthwise
