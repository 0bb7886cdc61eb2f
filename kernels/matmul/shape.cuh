#pragma once

#include "kernels/arch/target.cuh"

// What every matmul kernel is told at launch. Kernels see b transposed, as [n, k], so that both factors look alike.
namespace tiletune::matmul {

struct Strides {
  Index batch;
  Index row;
  Index column;
};

struct Shape {
  int batch;
  int m;
  int n;
  int k;
  /// The depth is cut into `splits` parts of `split_depth`, the last one shorter. Each has its own output.
  int splits;
  int split_depth;
  Index c_split;
  Strides a;
  Strides b;
  Strides c;
  Strides bias;
};

/// One cube's share, or one turn of a persistent cube.
struct Work {
  int batch;
  int split;
  int row;
  int column;
  int depth_begin;
  int depth_end;
};

constexpr Index tile_count(const Shape& shape, int rows, int columns) {
  return Index{shape.batch} * shape.splits * ceil_div(shape.m, rows) * ceil_div(shape.n, columns);
}

/// Tiles run down bands of `band` tile rows, so that those in flight together share their factors in the cache.
constexpr Work locate(const Shape& shape, u32 index, int rows, int columns, u32 band) {
  const u32 down = ceil_div(shape.m, rows);
  const u32 across = ceil_div(shape.n, columns);
  const u32 matrix = index / (down * across);
  const u32 tile = index % (down * across);
  const u32 band_tiles = least(band, down) * across;
  const u32 top = tile / band_tiles * band;
  const u32 height = least(band, down - top);
  const auto split = static_cast<int>(matrix % shape.splits);
  const int begin = split * shape.split_depth;
  return {.batch = static_cast<int>(matrix / shape.splits),
          .split = split,
          .row = static_cast<int>(top + (tile % band_tiles % height)) * rows,
          .column = static_cast<int>(tile % band_tiles / height) * columns,
          .depth_begin = begin,
          .depth_end = begin + least(shape.split_depth, shape.k - begin)};
}

}  // namespace tiletune::matmul
