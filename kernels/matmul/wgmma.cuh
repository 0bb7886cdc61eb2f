#pragma once

#include "kernels/matmul/views.cuh"
#include "kernels/matmul/wgmma_cube.cuh"

namespace tiletune::matmul {

template <class Config>
struct BoxedTile {
  static constexpr int depth = panel_row_bytes / sizeof(typename Config::Input);

  [[nodiscard]] TILETUNE_DEVICE int steps() const { return ceil_div(work.depth_end - work.depth_begin, depth); }

  TILETUNE_DEVICE void load_next(unsigned char* a, unsigned char* b, arch::Barrier* barrier) {
    const Shape& shape = epilogue.shape;
    load_factor<Config::rows, Config::a_depth_major>(a, maps.a, work.row, work.depth_begin,
                                                     shape.a.batch == 0 ? 0 : work.batch, barrier);
    load_factor<Config::columns, Config::b_depth_major>(b, maps.b, work.column, work.depth_begin,
                                                        shape.b.batch == 0 ? 0 : work.batch, barrier);
    work.depth_begin += depth;
  }

  [[nodiscard]] TILETUNE_DEVICE tile::Line<float, 2> biased(int row, int column,
                                                            const tile::Line<float, 2>& pair) const {
    return epilogue.biased(corner_of(work).moved(M, row).moved(N, column), pair);
  }

  TILETUNE_DEVICE void store(const unsigned char* panel, int row, int column) const {
    if constexpr (Config::tma_store) {
      arch::store_box(panel, maps.c,
                      {work.column + column, work.row + row, (work.batch * epilogue.shape.splits) + work.split});
    } else {
      store_elements(panel, work.row + row, work.column + column);
    }
  }

  template <int Span, bool DepthMajor>
  TILETUNE_DEVICE static void load_factor(unsigned char* to, const arch::TensorMap* map, int first, int step, int batch,
                                          arch::Barrier* barrier) {
    if constexpr (DepthMajor) {
      arch::load_box(to, map, {step, first, batch}, barrier);
    } else {
      TILETUNE_UNROLL
      for (int i = 0; i < Span / panel_rows; ++i) {
        arch::load_box(to + (i * panel_bytes), map, {first + (i * panel_rows), step, batch}, barrier);
      }
    }
  }

  /// For rows of c that TMA cannot address. Each store of the plane covers 32 neighbours in a row.
  TILETUNE_DEVICE void store_elements(const unsigned char* panel, int top, int left) const {
    using Output = typename Config::Output;
    constexpr int panel_columns = panel_row_bytes / static_cast<int>(sizeof(Output));
    constexpr int batch_rows = 8;
    const int rows = least(panel_rows, epilogue.shape.m - top);
    for (int column = arch::lane_index(); column < least(panel_columns, epilogue.shape.n - left);
         column += plane_size) {
      Output* to = epilogue.c + (work.batch * epilogue.shape.c.batch) + (work.split * epilogue.shape.c_split) +
                   (top * epilogue.shape.c.row) + ((left + column) * epilogue.shape.c.column);
      for (int first = 0; first < rows; first += batch_rows) {
        Output values[batch_rows];
        TILETUNE_UNROLL
        for (int i = 0; i < batch_rows; ++i) {
          values[i] = *reinterpret_cast<const Output*>(
              panel + (first * panel_row_bytes) + arch::swizzled((i * panel_row_bytes) + (column * sizeof(Output))));
        }
        TILETUNE_UNROLL
        for (int i = 0; i < batch_rows; ++i, to += epilogue.shape.c.row) {
          if (first + i < rows) {
            *to = values[i];
          }
        }
      }
    }
  }

  Maps maps;
  Epilogue<Config> epilogue;
  Work work;
};

template <class Config>
struct BoxedTiles : Maps {
  [[nodiscard]] TILETUNE_DEVICE u32 count() const {
    return static_cast<u32>(tile_count(epilogue.shape, Config::rows, Config::columns));
  }

  [[nodiscard]] TILETUNE_DEVICE BoxedTile<Config> at(u32 index) const {
    return {*this, epilogue, locate(epilogue.shape, index, Config::rows, Config::columns, band)};
  }

  Epilogue<Config> epilogue;
  int band;
};

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
wgmma(const typename Config::Input* /*a*/, const typename Config::Input* /*b*/, const typename Config::Input* bias,
      typename Config::Output* c, Shape shape, int band, const __grid_constant__ arch::TensorMap map_a,
      const __grid_constant__ arch::TensorMap map_b, const __grid_constant__ arch::TensorMap map_c) {
  const BoxedTiles<Config> tiles{{&map_a, &map_b, &map_c}, {bias, c, shape}, band};
  WgmmaCube<Config, BoxedTiles<Config>>(tiles).run();
}

}  // namespace tiletune::matmul
