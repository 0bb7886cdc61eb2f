#include <algorithm>

#include "kernels/matmul/planner.hpp"
#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

// Beyond this, lines across the columns are mostly full, and the other strategies win.
constexpr int widest = 8;
constexpr int blocks_per_cube = 8;
constexpr int most_block_columns = 4;

Tilings defaults(const DeviceInfo& /*device*/) { return table({"rows", "split_waves"}, {{8, 0}, {4, 0}, {4, 2}}); }

Tilings wide(const DeviceInfo& /*device*/) { return each("rows", {1, 2, 4, 6, 8, 12}) * each("split_waves", {0, 2}); }

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  if (planner.m() < planner.n()) {
    planner.transpose();
  }
  const int line = device.vector_bytes / 4;
  if (planner.n() > widest || !planner.has_lines(planner.a, Along::columns, line)) {
    return refuse("needs m or n up to {}, and the larger factor contiguous along k", widest);
  }
  const auto columns = static_cast<int>(ceil_div(planner.n(), ceil_div(planner.n(), most_block_columns)));
  // The registers hold the sums, a line of each row, and one of a column.
  const int rows =
      columns == 1 ? tiling["rows"] : std::min(tiling["rows"], (device.vector_registers - 1) / (columns + 1));
  const TileShape tile{.rows = rows * blocks_per_cube,
                       .columns = widest,
                       .depth = line,
                       .multiply_adds_per_cycle = cost::fma_per_cycle(device),
                       .leaf_rows = rows,
                       .leaf_columns = columns};
  if (const auto refusal = planner.split(tile, tiling["split_waves"])) {
    return *refusal;
  }
  if (!planner.has_lines(planner.b, Along::columns, line)) {
    planner.repack(planner.b, Along::columns);
  }
  const Config config = planner.config(1).number("rows", rows).number("columns", columns).number("line", line);
  return planner.finish(tile, {.kernel = config.instance("matmul/dots.cuh", "matmul::dots"),
                               .cubes = along_x(tile_count(planner.shape(), tile.rows, tile.columns)),
                               .arguments = {by_value(tile.rows)}});
}

}  // namespace

Strategy dots_strategy() {
  return {.name = "matmul.dots",
          .op = "matmul",
          .summary = "m or n up to 8: dot products with lines along k",
          .runs_on = only_cpu,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
