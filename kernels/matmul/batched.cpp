#include <algorithm>

#include "kernels/matmul/batched_layout.cuh"
#include "kernels/matmul/planner.hpp"
#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

constexpr int largest_extent = 64;
constexpr int fewest_products = 32;
// What a unit can hold in registers on the way to shared memory.
constexpr int most_floats_per_unit = 72;

Tilings defaults(const DeviceInfo& /*device*/) {
  return table({"rows", "units"}, {{4, 128}, {4, 256}, {2, 128}, {2, 256}, {1, 256}});
}

Tilings wide(const DeviceInfo& /*device*/) { return each("rows", {1, 2, 4, 8}) * each("units", {64, 128, 256, 512}); }

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  if (planner.batch < fewest_products || std::max({planner.m(), planner.n(), planner.k()}) > largest_extent) {
    return refuse("needs a batch of {} or more, and extents up to {}", fewest_products, largest_extent);
  }
  const Shape shape = planner.shape();
  const int units = tiling["units"];
  const BatchedLayout layout{.m = shape.m, .n = shape.n, .k = shape.k, .rows = tiling["rows"]};
  const int matrices = std::min(ceil_div(units, layout.blocks()), units * most_floats_per_unit / layout.floats());
  if (matrices == 0) {
    return refuse("one product is too much for {} units to load", units);
  }

  Config config = planner.config(4);
  const auto describe = [&](const Matrix& factor, const std::string& name, int padded_rows) {
    const Along along = planner.major(factor);
    const bool whole = along == Along::columns ? factor.columns % 4 == 0 : factor.rows % 4 == 0 && padded_rows % 4 == 0;
    config.flag(name + "_depth_major", along == Along::columns)
        .number(name + "_line", whole && planner.has_lines(factor, along, 4) ? 4 : 1);
  };
  describe(planner.a, "a", round_up(layout.m, layout.rows));
  describe(planner.b, "b", layout.b_pitch());
  config.tunables(tiling, {"rows", "units"})
      .number("m", shape.m)
      .number("n", shape.n)
      .number("k", shape.k)
      .number("matrices", matrices);

  const TileShape tile{.rows = round_up(layout.m, layout.rows),
                       .columns = layout.b_pitch(),
                       .multiply_adds_per_cycle = cost::fma_per_cycle(device) * layout.rows / (layout.rows + 4)};
  Plan plan = planner.finish(tile, {.kernel = config.instance("matmul/batched.cuh", "matmul::batched"),
                                    .cubes = along_x(ceil_div(planner.batch, matrices)),
                                    .units = along_x(units),
                                    .shared_bytes = int64_t{matrices} * layout.floats() * 4});
  // There is no pipeline here, and the ragged edges are those of the batch and the blocks.
  plan.thorough = planner.batch > matrices && planner.batch % matrices != 0 && shape.n % 4 != 0;
  return plan;
}

}  // namespace

Strategy batched_strategy() {
  return {.name = "matmul.batched",
          .op = "matmul",
          .summary = "many small products, several to a cube",
          .runs_on = any_gpu,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
