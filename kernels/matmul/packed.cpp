#include <algorithm>

#include "kernels/matmul/packing.cuh"
#include "kernels/matmul/planner.hpp"
#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

// With more rows than this, b is read often enough to be worth packing.
constexpr int most_rows_in_place = 24;
// With this many panels for each thread, one more or less hardly matters.
constexpr int64_t plenty_of_panels = 16;

Tilings register_blocks(const DeviceInfo& device) {
  return table({"block_rows", "lines"}, {{6, device.vector_registers / 8}});
}

Tilings packed_defaults(const DeviceInfo& device) {
  return register_blocks(device) *
         table({"rows", "columns", "depth", "transposed", "split_waves"}, {{1024, 64, 1024, 0, 0},
                                                                           {1024, 128, 512, 0, 0},
                                                                           {512, 256, 256, 0, 0},
                                                                           {128, 256, 256, 0, 0},
                                                                           {256, 1024, 64, 0, 0},
                                                                           {128, 128, 256, 0, 2},
                                                                           {1024, 64, 4096, 1, 0},
                                                                           {512, 128, 512, 1, 0}});
}

Tilings packed_wide(const DeviceInfo& device) {
  const Tilings blocks = register_blocks(device) + table({"block_rows", "lines"}, {{4, 3}, {12, 1}});
  return blocks * each("rows", {128, 512, 2048}) * each("columns", {64, 128, 256}) *
         each("depth", {128, 256, 512, 1024}) * each("transposed", {0, 1}) * each("split_waves", {0});
}

Tilings in_place_defaults(const DeviceInfo& device) {
  return register_blocks(device) * each("rows", {most_rows_in_place}) *
         table({"columns", "depth", "split_waves"}, {{1024, 16, 0}, {2048, 8, 0}, {4096, 8, 1}});
}

Tilings in_place_wide(const DeviceInfo& device) {
  return register_blocks(device) * each("rows", {most_rows_in_place}) * each("columns", {512, 2048, 8192}) *
         each("depth", {4, 8, 16, 32}) * each("split_waves", {0, 1});
}

bool is_contiguous(const Planner& planner, const Matrix& factor, Along along) {
  return planner.major(factor) == along && planner.has_lines(factor, along, 1);
}

/// The size, in whole blocks, that cuts an extent into so many equal pieces.
int piece_of(int64_t extent, int64_t pieces, int block) {
  return static_cast<int>(round_up(ceil_div(extent, pieces), block));
}

/// Blocks as tall as the tiling allows, unless there are then too few panels to share evenly among the threads.
Blocking blocking_for(const Planner& planner, const Tiling& tiling, const TileShape& leaf, int threads) {
  int64_t down = ceil_div(planner.m(), tiling["rows"]);
  const int64_t panels = planner.batch * ceil_div(planner.n(), leaf.columns);
  while (tiling["split_waves"] == 0 && panels * down < plenty_of_panels * threads && panels * down % threads != 0) {
    ++down;
  }
  return {
      .rows = piece_of(planner.m(), down, leaf.rows),
      .columns = piece_of(planner.n(), ceil_div(planner.n(), tiling["columns"]), leaf.columns),
      .depth = piece_of(planner.k(), ceil_div(planner.k(), tiling["depth"]), std::min(leaf.depth, tiling["depth"]))};
}

Planned plan_blocks(Planner& planner, const Tiling& tiling, const DeviceInfo& device, bool pack_b) {
  const int line = device.vector_bytes / 4;
  const int rows = piece_of(planner.m(), ceil_div(planner.m(), tiling["block_rows"]), 1);
  // Fewer rows leave registers for more lines.
  const int most_lines = rows == tiling["block_rows"] ? tiling["lines"] : (device.vector_registers - 1) / (rows + 1);
  const int lines = static_cast<int>(std::min<int64_t>(most_lines, ceil_div(planner.n(), line)));
  const Blocking blocking =
      blocking_for(planner, tiling, {.rows = rows, .columns = lines * line, .depth = line}, device.multiprocessors);
  const TileShape tile{.rows = blocking.rows,
                       .columns = blocking.columns,
                       .depth = line,
                       .multiply_adds_per_cycle = cost::fma_per_cycle(device),
                       .leaf_rows = rows,
                       .leaf_columns = lines * line};
  if (const auto refusal = planner.split(tile, tiling["split_waves"])) {
    return *refusal;
  }
  const int64_t panels = tile_count(planner.shape(), tile.rows, tile.leaf_columns);
  if (panels > INT32_MAX) {
    return refuse("has more than 2^31 panels");
  }
  const Config config =
      planner.config(line)
          .number("rows", rows)
          .number("lines", lines)
          .number("line", line)
          .flag("pack_a", size_of(planner.a.dtype) == 2 || !is_contiguous(planner, planner.a, Along::columns))
          .flag("pack_b", pack_b)
          .flag("a_lines", is_contiguous(planner, planner.a, Along::rows))
          .flag("b_lines", is_contiguous(planner, planner.b, Along::rows))
          .flag("a_depth_lines", is_contiguous(planner, planner.a, Along::columns))
          .flag("b_depth_lines", is_contiguous(planner, planner.b, Along::columns));
  const int64_t floats =
      blocking.panel_floats() + blocking.sum_floats() + (int64_t{blocking.strip_pitch()} * round_up(rows, line));
  Plan plan = planner.finish(tile, {.kernel = config.instance("matmul/packed.cuh", "matmul::packed"),
                                    .cubes = along_x(std::min<int64_t>(panels, device.persistent_cubes(1))),
                                    .shared_bytes = floats * 4,
                                    .arguments = {by_value(blocking)}});
  // The cube's size is only an argument. The code's own edges are those of the register block and the slices.
  plan.thorough = planner.m() % rows != 0 && planner.n() % line != 0 && planner.shape().split_depth > blocking.depth;
  return plan;
}

Planned plan_packed(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  if (tiling["transposed"] == 1) {
    // Lines then run along m, which pays if b is k-contiguous or n is short, and c is small.
    if (planner.k() < 64 || (planner.major(planner.b) == Along::rows && planner.n() > 16)) {
      return refuse("transposing gains nothing here");
    }
    planner.transpose();
  }
  return plan_blocks(planner, tiling, device, true);
}

Planned plan_in_place(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  if (planner.m() > most_rows_in_place) {
    planner.transpose();
  }
  if (planner.m() > most_rows_in_place || !is_contiguous(planner, planner.b, Along::rows)) {
    return refuse("needs m or n up to {}, and the larger factor contiguous across k", most_rows_in_place);
  }
  return plan_blocks(planner, tiling, device, false);
}

}  // namespace

Strategy packed_strategy() {
  return {.name = "matmul.packed",
          .op = "matmul",
          .summary = "register blocks over panels packed for the CPU's caches",
          .runs_on = only_cpu,
          .defaults = packed_defaults,
          .wide = packed_wide,
          .plan = with_planner(plan_packed)};
}

Strategy in_place_strategy() {
  return {.name = "matmul.in_place",
          .op = "matmul",
          .summary = "m or n up to 24: the larger factor streams past unpacked, a few steps of k at a time",
          .runs_on = only_cpu,
          .defaults = in_place_defaults,
          .wide = in_place_wide,
          .plan = with_planner(plan_in_place)};
}

}  // namespace tiletune::matmul
