#include "kernels/matmul/pipeline.hpp"
#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

Tilings tiles(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "columns", "plane_rows", "plane_columns", "depth_bytes", "stages"}, rows);
}

Tilings defaults(const DeviceInfo& /*device*/) {
  const Tilings large = tiles({{128, 256, 64, 64, 128, 3},  //
                               {256, 128, 64, 64, 64, 4},
                               {128, 128, 64, 64, 64, 4},
                               {128, 128, 64, 64, 128, 3},
                               {128, 128, 64, 32, 64, 4},
                               {64, 128, 32, 64, 128, 3}});
  const Tilings small = tiles({{128, 64, 64, 32, 64, 4},  //
                               {64, 64, 32, 32, 128, 4},
                               {32, 128, 32, 32, 128, 4},
                               {16, 128, 16, 32, 128, 4},
                               {16, 64, 16, 16, 256, 4},
                               {128, 16, 32, 16, 128, 4},
                               {32, 32, 16, 16, 128, 3}});
  return (large * each("split_waves", {0})) + (small * each("split_waves", {0, 2}));
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("rows", {16, 32, 64, 128, 256}) * each("columns", {32, 64, 128, 256}) *
         table({"plane_rows", "plane_columns"}, {{16, 32}, {32, 32}, {64, 32}, {64, 64}}) *
         table({"depth_bytes", "stages"}, {{64, 3}, {64, 5}, {128, 2}, {128, 4}}) * each("split_waves", {0, 1, 4});
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& /*device*/) {
  return plan_on_engine(planner, tiling, mma_engine);
}

}  // namespace

std::variant<Engine, Refusal> mma_engine(const Tiling& tiling, const EngineUse& use) {
  if (use.input == DType::f32) {
    return refuse("tensor cores would round f32 to TF32");
  }
  const int element = size_of(use.input);
  const int plane_rows = tiling["plane_rows"];
  const int plane_columns = tiling["plane_columns"];
  const TileShape tile{.rows = tiling["rows"],
                       .columns = tiling["columns"],
                       .depth = tiling["depth_bytes"] / element,
                       .stages = tiling["stages"],
                       .multiply_adds_per_cycle = cost::mma_per_cycle * 2 / element};
  const int planes = (tile.rows / plane_rows) * (tile.columns / plane_columns);
  if (planes < 1 || planes > 8) {
    return refuse("the tile is not 1 to 8 planes");
  }
  // Where the sums are few, hold the compiler to 128 registers, so that 16 planes fit a multiprocessor.
  const bool few_sums = (plane_rows * plane_columns / plane_size) + use.loader_registers <= 64;
  return Engine{
      .name = "mma",
      .tile = tile,
      .element_bytes = element,
      .units = planes * plane_size,
      .output_line = 16 / size_of(use.output),
      .arithmetic = Arithmetic::tensor_core,
      .config =
          Config().tunables(tiling, {"plane_rows", "plane_columns"}).number("residents", few_sums ? 16 / planes : 1),
      .scratch_bytes = int64_t{planes} * 16 * (plane_columns + 8) * 4};
}

Strategy mma_strategy() {
  return {.name = "matmul.mma",
          .op = "matmul",
          .summary = "mma.sync with ldmatrix and cp.async",
          .runs_on = any_gpu,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
