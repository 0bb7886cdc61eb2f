#pragma once

#include "kernels/arch/tma.cuh"
#include "kernels/arch/wgmma.cuh"
#include "kernels/matmul/ring.cuh"
#include "kernels/matmul/views.cuh"
#include "kernels/matmul/wgmma_layout.cuh"

namespace tiletune::matmul {

/// The three roles of a persistent cube. Tiles flow from the loader through a ring of stages to the consumers,
/// and from each consumer through a ring of panels to its storer, so that all three overlap.
template <class Config>
class WgmmaCube {
  using Input = typename Config::Input;
  using Output = typename Config::Output;
  static constexpr int depth = panel_row_bytes / sizeof(Input);
  static constexpr int panel_columns = panel_row_bytes / sizeof(Output);
  static constexpr int group_rows = Config::rows / Config::groups;
  static constexpr int stage_bytes = (Config::rows + Config::columns) * panel_row_bytes;
  static constexpr int b_offset = Config::rows * panel_row_bytes;
  using Stages = Ring<Config::stages>;
  using Panels = Ring<Config::slots>;
  using Sums = float[group_rows / panel_rows][Config::columns / 2];

 public:
  TILETUNE_DEVICE WgmmaCube(const Shape& shape, int band) : shape_(shape), band_(band) {
    unsigned char* shared = arch::shared_memory();
    shared_ = shared + (-arch::shared_address(shared) % panel_alignment);
  }

  TILETUNE_DEVICE void init_barriers() const {
    stages().init(1, 4 * Config::groups);
    for (int group = 0; group < Config::groups; ++group) {
      panels(group).init(4, 1);
    }
    arch::fence_async_proxy();
  }

  /// By one unit.
  TILETUNE_DEVICE void load(const arch::TensorMap* a, const arch::TensorMap* b) const {
    Stages ring = stages();
    for_each_tile([&](const Work& work) {
      for (int step = work.depth_begin; step < work.depth_end; step += depth) {
        ring.wait_until_empty();
        arch::barrier_expect(ring.full(), stage_bytes);
        load_factor<Config::rows, Config::a_depth_major>(ring.buffer(), a, work.row, step,
                                                         shape_.a.batch == 0 ? 0 : work.batch, ring.full());
        load_factor<Config::columns, Config::b_depth_major>(ring.buffer() + b_offset, b, work.column, step,
                                                            shape_.b.batch == 0 ? 0 : work.batch, ring.full());
        ring.advance();
      }
    });
  }

  /// By a group of four planes.
  TILETUNE_DEVICE void consume(int group, const Epilogue<Config>& epilogue) const {
    Stages in = stages();
    Panels out = panels(group);
    for_each_tile([&](const Work& work) {
      Sums sums;
      multiply(sums, in, group, ceil_div(work.depth_end - work.depth_begin, depth));
      TILETUNE_UNROLL
      for (int column = 0; column < Config::columns; column += panel_columns) {
        TILETUNE_UNROLL
        for (int i = 0; i < group_rows / panel_rows; ++i) {
          const Point corner = corner_of(work).moved(M, (group * group_rows) + (i * panel_rows)).moved(N, column);
          out.wait_until_empty();
          write_panel(out.buffer(), sums[i], column, corner, epilogue);
          arrive_as_plane(out.full());
          out.advance();
        }
      }
    });
  }

  /// By one unit with TMA, and otherwise by a plane.
  TILETUNE_DEVICE void store(int group, const arch::TensorMap* map, Output* c) const {
    Panels ring = panels(group);
    for_each_tile([&](const Work& work) {
      const int top = work.row + (group * group_rows);
      for (int column = work.column; column < work.column + Config::columns; column += panel_columns) {
        for (int row = top; row < top + group_rows; row += panel_rows) {
          ring.wait_until_full();
          if constexpr (Config::tma_store) {
            arch::store_box(ring.buffer(), map, {column, row, (work.batch * shape_.splits) + work.split});
            arch::commit_box_stores();
            arch::wait_box_stores<0>();
            arch::barrier_arrive(ring.empty());
          } else {
            store_elements(ring.buffer(), c + (work.batch * shape_.c.batch) + (work.split * shape_.c_split), row,
                           column);
            arrive_as_plane(ring.empty());
          }
          ring.advance();
        }
      }
    });
  }

 private:
  [[nodiscard]] TILETUNE_DEVICE arch::Barrier* barriers() const {
    constexpr WgmmaLayout layout{Config::rows, Config::columns, Config::stages, Config::groups, Config::slots};
    return reinterpret_cast<arch::Barrier*>(shared_ + layout.buffer_bytes());
  }

  [[nodiscard]] TILETUNE_DEVICE Stages stages() const { return {shared_, stage_bytes, barriers()}; }

  [[nodiscard]] TILETUNE_DEVICE Panels panels(int group) const {
    return {shared_ + (Config::stages * stage_bytes) + (group * Config::slots * panel_bytes), panel_bytes,
            barriers() + Stages::barrier_count + (group * Panels::barrier_count)};
  }

  template <class Body>
  TILETUNE_DEVICE void for_each_tile(Body body) const {
    const auto count = static_cast<u32>(tile_count(shape_, Config::rows, Config::columns));
    for (u32 index = arch::cube_index(); index < count; index += arch::cube_count()) {
      body(locate(shape_, index, Config::rows, Config::columns, band_));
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

  /// A quarter of a stage's depth: 32 bytes along each row, or else 16 rows.
  template <bool DepthMajor>
  TILETUNE_DEVICE static u64 descriptor(const unsigned char* panel, int quarter) {
    return arch::matrix_descriptor(panel + (quarter * (DepthMajor ? 32 : 16 * panel_row_bytes)),
                                   DepthMajor ? 16 : panel_bytes, 8 * panel_row_bytes);
  }

  /// Keeps one step's products in flight while the next are issued, so a stage is released one step late.
  TILETUNE_DEVICE static void multiply(Sums& sums, Stages& ring, int group, int steps) {
    arch::Barrier* previous = nullptr;
    TILETUNE_NO_UNROLL
    for (int step = 0; step < steps; ++step) {
      ring.wait_until_full();
      const unsigned char* a = ring.buffer() + (group * group_rows * panel_row_bytes);
      arch::fence_products();
      TILETUNE_UNROLL
      for (int quarter = 0; quarter < 4; ++quarter) {
        TILETUNE_UNROLL
        for (int i = 0; i < group_rows / panel_rows; ++i) {
          arch::wgmma<Input, Config::columns, Config::a_depth_major, Config::b_depth_major>(
              sums[i], descriptor<Config::a_depth_major>(a + (i * panel_bytes), quarter),
              descriptor<Config::b_depth_major>(ring.buffer() + b_offset, quarter), step > 0 || quarter > 0);
        }
      }
      arch::commit_products();
      arch::wait_products<1>();
      if (step > 0 && arch::lane_index() == 0) {
        arch::barrier_arrive(previous);
      }
      previous = ring.empty();
      ring.advance();
    }
    arch::wait_products<0>();
    TILETUNE_UNROLL
    for (auto& row_of_sums : sums) {
      arch::pin_sums(row_of_sums);
    }
    if (arch::lane_index() == 0) {
      arch::barrier_arrive(previous);
    }
  }

  TILETUNE_DEVICE static void write_panel(unsigned char* panel, const float (&sums)[Config::columns / 2], int first,
                                          const Point& corner, const Epilogue<Config>& epilogue) {
    TILETUNE_UNROLL
    for (int i = 0; i < panel_columns / 2; i += 2) {
      const int row = (arch::plane_index() % 4 * 16) + (arch::lane_index() / 4) + (i / 2 % 2 * 8);
      const int column = (i / 4 * 8) + (arch::lane_index() % 4 * 2);
      const tile::Line<float, 2> pair{sums[(first / 2) + i], sums[(first / 2) + i + 1]};
      tile::store_line(
          reinterpret_cast<Output*>(panel + arch::swizzled((row * panel_row_bytes) + (column * sizeof(Output)))),
          epilogue.biased(corner.moved(M, row).moved(N, column), pair));
    }
    if constexpr (Config::tma_store) {
      arch::fence_async_proxy();
    }
  }

  /// For rows of c that TMA cannot address. Each store of the plane covers 32 neighbours in a row.
  TILETUNE_DEVICE void store_elements(const unsigned char* panel, Output* c, int top, int left) const {
    constexpr int batch_rows = 8;
    const int rows = least(panel_rows, shape_.m - top);
    for (int column = arch::lane_index(); column < least(panel_columns, shape_.n - left); column += plane_size) {
      Output* to = c + (top * shape_.c.row) + ((left + column) * shape_.c.column);
      for (int first = 0; first < rows; first += batch_rows) {
        Output values[batch_rows];
        TILETUNE_UNROLL
        for (int i = 0; i < batch_rows; ++i) {
          values[i] = *reinterpret_cast<const Output*>(
              panel + (first * panel_row_bytes) + arch::swizzled((i * panel_row_bytes) + (column * sizeof(Output))));
        }
        TILETUNE_UNROLL
        for (int i = 0; i < batch_rows; ++i, to += shape_.c.row) {
          if (first + i < rows) {
            *to = values[i];
          }
        }
      }
    }
  }

  const Shape& shape_;
  int band_;
  unsigned char* shared_;
};

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
wgmma(const typename Config::Input* /*a*/, const typename Config::Input* /*b*/, const typename Config::Input* bias,
      typename Config::Output* c, Shape shape, int band, const __grid_constant__ arch::TensorMap map_a,
      const __grid_constant__ arch::TensorMap map_b, const __grid_constant__ arch::TensorMap map_c) {
  constexpr int loader = 4 * Config::groups;
  const WgmmaCube<Config> cube(shape, band);
  // Coming from a shuffle, the role is known to be the same across the plane, and lives in a uniform register.
  const int plane = __shfl_sync(whole_plane, arch::plane_index(), 0);
  const bool leader = arch::lane_index() == 0;
  if (plane == loader && leader) {
    arch::prefetch_map(&map_a);
    arch::prefetch_map(&map_b);
    cube.init_barriers();
  }
  arch::sync_cube();

  if (plane < loader) {
    cube.consume(plane / 4, {bias, c, shape});
  } else if (plane == loader) {
    if (leader) {
      cube.load(&map_a, &map_b);
    }
  } else if (leader || !Config::tma_store) {
    cube.store(plane - loader - 1, &map_c, c);
  }
}

}  // namespace tiletune::matmul
