#pragma once

#include "kernels/interpolate/bands.cuh"

// What every interpolation kernel is told. It reads a source and writes a target: x and y, or in the gradient y and x.
// The channels are cut into slices of `depth`, and a slice of one batch item is an image. A row of an image is
// flattened to columns × depth elements. With channels first, the depth is 1.
namespace tiletune::interpolate {

struct Strides {
  Index batch;
  Index slice;
  Index row;
  Index column;
  Index channel;
};

/// An extent of the target, and how cubes divide it.
struct Cut {
  int extent;
  int size;
  int count;

  [[nodiscard]] constexpr Span part(u32 index) const {
    const int first = static_cast<int>(index) * size;
    return {first, least(size, extent - first)};
  }
};

/// A cube's part of the target.
struct Tile {
  Span images;
  Span rows;
  Span elements;
  Span columns;  ///< Those that the elements belong to.
};

struct Job {
  Axis down;
  Axis across;
  Strides source;
  Strides target;
  int slices;
  int depth;  ///< Kernels take this from `Config::depth`, which turns the steps between taps into constants.
  Cut images;
  Cut rows;
  Cut elements;
  int interleaved;  ///< This many neighbouring cubes take other slices of the same pixels, as they share DRAM pages.
  int team;         ///< On a GPU, the units for each image of a tile.
  int together;     ///< On the CPU, the rows that are blended at once.
  BandRoom row_room;
  BandRoom column_room;

  [[nodiscard]] constexpr Index band_bytes() const { return row_room.bytes() + column_room.bytes(); }

  template <class Config>
  [[nodiscard]] TILETUNE_DEVICE Tile tile() const {
    u32 cube = arch::cube_index();
    const auto take = [&](u32 count) {
      const u32 index = cube % count;
      cube /= count;
      return index;
    };
    const u32 slice = take(interleaved);
    const Span its_elements = elements.part(take(elements.count));
    const Span its_rows = rows.part(take(rows.count));
    const int left = its_elements.first / Config::depth;
    return {images.part((cube * interleaved) + slice),
            its_rows,
            its_elements,
            {left, ((its_elements.end() - 1) / Config::depth) + 1 - left}};
  }

  /// Where an element of an image's first row lies.
  template <class Config>
  [[nodiscard]] TILETUNE_DEVICE Index offset(const Strides& strides, u32 image, u32 element = 0) const {
    return (image / slices * strides.batch) + (image % slices * strides.slice) +
           (element / Config::depth * strides.column) + (element % Config::depth * strides.channel);
  }
};

/// A cube's bands along both axes, ready to be read.
template <class Config, bool RowsTransposed = Config::gradient>
struct TileBands {
  TILETUNE_DEVICE TileBands(const Job& job, Span row_targets, Span column_targets)
      : rows(job.down, row_targets, job.row_room, arch::shared_memory()),
        columns(job.across, column_targets, job.column_room, arch::shared_memory() + job.row_room.bytes()) {
    arch::sync_cube();
  }

  Bands<Config::taps, RowsTransposed> rows;
  Bands<Config::taps, Config::gradient> columns;
};

}  // namespace tiletune::interpolate
