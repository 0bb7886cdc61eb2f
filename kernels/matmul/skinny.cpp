#include <algorithm>

#include "kernels/matmul/planner.hpp"
#include "kernels/matmul/strategies.hpp"
#include "kernels/powers.hpp"

namespace tiletune::matmul {
namespace {

constexpr int widest = 64;
constexpr int widest_fma_tile = 8;
// The lines that a lane can hold in flight beside its sums.
constexpr int most_lines = 32;

Tilings defaults(const DeviceInfo& /*device*/) {
  const std::vector<std::string> names{"rows", "planes", "loads", "split_waves"};
  return table(names, {{16, 4, 4, 0},
                       {16, 8, 4, 0},
                       {16, 16, 2, 0},
                       {32, 8, 2, 0},
                       {32, 16, 2, 0},
                       {16, 4, 8, 0},
                       {16, 4, 4, 4},
                       {64, 4, 2, 2}});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("rows", {16, 32, 64}) * each("planes", {2, 4, 8, 16}) * each("loads", {1, 2, 4, 8}) *
         each("split_waves", {0, 2, 8});
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  if (planner.m() < planner.n()) {
    planner.transpose();
  }
  const int line = planner.a.line();
  if (planner.n() > widest) {
    return refuse("neither m nor n is {} or less", widest);
  }
  if (!planner.has_lines(planner.a, Along::columns, line) || planner.k() % line != 0) {
    return refuse("the larger factor is not made of aligned 16-byte lines along k");
  }
  const bool tensor_cores = planner.a.dtype != DType::f32;
  const auto needed = power_of_two_from(planner.shape().n);
  const int planes = tiling["planes"];
  const TileShape tile{.rows = tiling["rows"],
                       .columns = tensor_cores ? std::max(needed, 8) : std::min(needed, widest_fma_tile),
                       .depth = tiling["loads"] * 4 * line,
                       .stages = planes,
                       .multiply_adds_per_cycle = cost::fma_per_cycle(device) * (tensor_cores ? line * 2 : 1)};
  const int lines = tiling["loads"] * ((tile.rows / 8) + (tensor_cores ? tile.columns / 8 : tile.columns));
  const int sums = tile.rows * tile.columns / (tensor_cores ? plane_size : 8);
  if (lines > most_lines || (4 * lines) + sums + 48 > std::min(255, 64 * 1024 / (planes * plane_size))) {
    return refuse("the lines in flight do not fit the registers");
  }
  if (const auto refusal = planner.split(tile, tiling["split_waves"])) {
    return *refusal;
  }
  if (!planner.has_lines(planner.b, Along::columns, line)) {
    planner.repack(planner.b, Along::columns);
  }
  if (tensor_cores) {
    planner.use_tensor_cores();
  }
  const Config config = planner.config(1)
                            .tunables(tiling, {"rows", "planes", "loads"})
                            .number("columns", tile.columns)
                            .flag("tensor_cores", tensor_cores);
  return planner.finish(tile, {.kernel = config.instance("matmul/skinny.cuh", "matmul::skinny"),
                               .cubes = along_x(tile_count(planner.shape(), tile.rows, tile.columns)),
                               .units = along_x(int64_t{planes} * plane_size),
                               .shared_bytes = int64_t{planes} * tile.columns * (tile.rows + 4) * 4});
}

}  // namespace

Strategy skinny_strategy() {
  return {.name = "matmul.skinny",
          .op = "matmul",
          .summary = "m or n up to 64: streams the larger factor through registers",
          .runs_on = any_gpu,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
