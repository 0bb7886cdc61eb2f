#pragma once

#include "kernels/arch/tma.cuh"
#include "kernels/arch/wgmma.cuh"
#include "kernels/matmul/ring.cuh"
#include "kernels/matmul/wgmma_layout.cuh"
#include "kernels/tile/line_io.cuh"

namespace tiletune::matmul {

/// The three roles of a persistent cube. Tiles flow from the loader through a ring of stages to the consumers,
/// and from each consumer through a ring of panels to its storer, so that all three overlap.
///
/// `Tiles` has `count()`, `prefetch()` and `at(index)`. A tile has `steps()`, `load_next(a, b, barrier)`,
/// `biased(row, column, pair)` and `store(panel, row, column)`.
template <class Config, class Tiles>
class WgmmaCube {
  using Input = typename Config::Input;
  using Output = typename Config::Output;
  static constexpr int panel_columns = panel_row_bytes / sizeof(Output);
  static constexpr int group_rows = Config::rows / Config::groups;
  static constexpr int stage_bytes = (Config::rows + Config::columns) * panel_row_bytes;
  static constexpr int b_offset = Config::rows * panel_row_bytes;
  using Stages = Ring<Config::stages>;
  using Panels = Ring<Config::slots>;
  using Sums = float[group_rows / panel_rows][Config::columns / 2];

 public:
  TILETUNE_DEVICE explicit WgmmaCube(const Tiles& tiles)
      : tiles_(tiles),
        shared_(arch::shared_memory() + (-arch::shared_address(arch::shared_memory()) % panel_alignment)) {}

  TILETUNE_DEVICE void run() const {
    constexpr int loader = 4 * Config::groups;
    // Coming from a shuffle, the role is known to be the same across the plane, and lives in a uniform register.
    const int plane = __shfl_sync(whole_plane, arch::plane_index(), 0);
    const bool leader = arch::lane_index() == 0;
    if (plane == loader && leader) {
      tiles_.prefetch();
      init_barriers();
    }
    arch::sync_cube();

    if (plane < loader) {
      consume(plane / 4);
    } else if (plane == loader) {
      if (leader) {
        load();
      }
    } else if (leader || !Config::tma_store) {
      store(plane - loader - 1);
    }
  }

 private:
  TILETUNE_DEVICE void init_barriers() const {
    stages().init(1, 4 * Config::groups);
    for (int group = 0; group < Config::groups; ++group) {
      panels(group).init(4, 1);
    }
    arch::fence_async_proxy();
  }

  /// By one unit.
  TILETUNE_DEVICE void load() const {
    Stages ring = stages();
    for_each_tile([&](auto own) {
      for (int left = own.steps(); left > 0; --left) {
        ring.wait_until_empty();
        arch::barrier_expect(ring.full(), stage_bytes);
        own.load_next(ring.buffer(), ring.buffer() + b_offset, ring.full());
        ring.advance();
      }
    });
  }

  /// By a group of four planes.
  TILETUNE_DEVICE void consume(int group) const {
    Stages in = stages();
    Panels out = panels(group);
    for_each_tile([&](const auto& own) {
      Sums sums = {};  // NVRTC 12.8 serialises every wgmma on sums that start undefined.
      multiply(sums, in, group, own.steps());
      TILETUNE_UNROLL
      for (int column = 0; column < Config::columns; column += panel_columns) {
        TILETUNE_UNROLL
        for (int i = 0; i < group_rows / panel_rows; ++i) {
          out.wait_until_empty();
          write_panel(out.buffer(), sums[i], own, (group * group_rows) + (i * panel_rows), column);
          arrive_as_plane(out.full());
          out.advance();
        }
      }
    });
  }

  /// By one unit with TMA, and otherwise by a plane.
  TILETUNE_DEVICE void store(int group) const {
    Panels ring = panels(group);
    for_each_tile([&](const auto& own) {
      for (int column = 0; column < Config::columns; column += panel_columns) {
        for (int row = group * group_rows; row < (group + 1) * group_rows; row += panel_rows) {
          ring.wait_until_full();
          own.store(ring.buffer(), row, column);
          if constexpr (Config::tma_store) {
            arch::commit_box_stores();
            arch::wait_box_stores<0>();
            arch::barrier_arrive(ring.empty());
          } else {
            arrive_as_plane(ring.empty());
          }
          ring.advance();
        }
      }
    });
  }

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
    for (u32 index = arch::cube_index(), count = tiles_.count(); index < count; index += arch::cube_count()) {
      body(tiles_.at(index));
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

  template <class Tile>
  TILETUNE_DEVICE static void write_panel(unsigned char* panel, const float (&sums)[Config::columns / 2],
                                          const Tile& own, int top, int left) {
    TILETUNE_UNROLL
    for (int i = 0; i < panel_columns / 2; i += 2) {
      const int row = (arch::plane_index() % 4 * 16) + (arch::lane_index() / 4) + (i / 2 % 2 * 8);
      const int column = (i / 4 * 8) + (arch::lane_index() % 4 * 2);
      const tile::Line<float, 2> pair{sums[(left / 2) + i], sums[(left / 2) + i + 1]};
      tile::store_line(
          reinterpret_cast<Output*>(panel + arch::swizzled((row * panel_row_bytes) + (column * sizeof(Output)))),
          own.biased(top + row, left + column, pair));
    }
    if constexpr (Config::tma_store) {
      arch::fence_async_proxy();
    }
  }

  const Tiles& tiles_;
  unsigned char* shared_;
};

/// The maps of a cube's two factors and its output.
struct Maps {
  const arch::TensorMap* a;
  const arch::TensorMap* b;
  const arch::TensorMap* c;

  TILETUNE_DEVICE void prefetch() const {
    arch::prefetch_map(a);
    arch::prefetch_map(b);
  }
};

}  // namespace tiletune::matmul
