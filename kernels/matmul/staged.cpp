#include <algorithm>

#include "kernels/matmul/pipeline.hpp"
#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

Tilings tiles(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "columns", "unit_rows", "unit_columns", "depth", "stages"}, rows);
}

Tilings defaults(const DeviceInfo& /*device*/) {
  const Tilings large = tiles({{128, 256, 8, 16, 16, 3},  //
                               {256, 128, 16, 8, 16, 3},
                               {128, 128, 16, 8, 16, 3},
                               {128, 128, 8, 8, 16, 3},
                               {128, 128, 8, 8, 32, 2},
                               {64, 128, 8, 8, 16, 4}});
  const Tilings small = tiles({{128, 64, 8, 8, 16, 3},  //
                               {64, 64, 8, 8, 16, 4},
                               {64, 64, 8, 4, 32, 3},
                               {32, 64, 4, 4, 32, 3},
                               {16, 128, 4, 4, 32, 3},
                               {128, 32, 4, 4, 32, 3}});
  return (large * each("split_waves", {0})) + (small * each("split_waves", {0, 4})) +
         (tiles({{64, 64, 8, 4, 32, 3}, {128, 128, 8, 8, 16, 3}}) * each("split_waves", {2}));
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("rows", {32, 64, 128, 256}) * each("columns", {64, 128, 256}) *
         table({"unit_rows", "unit_columns"}, {{4, 4}, {8, 8}, {8, 16}, {16, 8}}) *
         table({"depth", "stages"}, {{8, 4}, {16, 2}, {16, 4}, {32, 3}}) * each("split_waves", {0, 2});
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& /*device*/) {
  return plan_on_engine(planner, tiling, staged_engine);
}

}  // namespace

std::variant<Engine, Refusal> staged_engine(const Tiling& tiling, const EngineUse& use) {
  const int unit_rows = tiling["unit_rows"];
  const int unit_columns = tiling["unit_columns"];
  const int block = unit_rows * unit_columns;
  const TileShape tile{.rows = tiling["rows"],
                       .columns = tiling["columns"],
                       .depth = tiling["depth"],
                       .stages = tiling["stages"],
                       .multiply_adds_per_cycle = cost::fma_per_cycle({.kind = DeviceKind::cuda}) * block /
                                                  (block + unit_rows + unit_columns)};
  const int units = tile.rows * tile.columns / block;
  if (tile.rows % (4 * unit_rows) != 0 || tile.columns % (8 * unit_columns) != 0 || units * block > 256 * 128 ||
      units > 512) {
    return refuse("the tile is not a few whole planes of 4 x 8 units");
  }
  if (use.b_depth_major && unit_columns > 8) {
    return refuse("four steps of so many columns of a k-contiguous b do not fit the registers");
  }
  // Without a target the compiler takes all registers, and few units fit a multiprocessor. A k-contiguous b
  // needs more of them, as it is read four steps at a time.
  const int registers =
      block + (4 * unit_rows) + ((use.b_depth_major ? 4 : 1) * unit_columns) + 44 + use.loader_registers;
  const int resident_units = 64 * 1024 / registers / 128 * 128;
  return Engine{.name = "staged",
                .tile = tile,
                .element_bytes = size_of(use.input),
                .units = units,
                .output_line = 4,
                .config = Config()
                              .tunables(tiling, {"unit_rows", "unit_columns"})
                              .number("residents", std::clamp(resident_units / units, 1, 4))};
}

Strategy staged_strategy() {
  return {.name = "matmul.staged",
          .op = "matmul",
          .summary = "FMA units fed through multi-buffered shared memory",
          .runs_on = any_gpu,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
