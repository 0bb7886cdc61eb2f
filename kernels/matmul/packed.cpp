#include "kernels/matmul/packed.cuh"

#include "kernels/matmul/planner.hpp"
#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

Tilings register_blocks(const DeviceInfo& device) {
  return table({"block_rows", "lines"}, {{6, device.vector_registers / 8}});
}

Tilings defaults(const DeviceInfo& device) {
  const std::vector<std::string> names{"rows", "columns", "depth"};
  const Tilings general = table(names, {{512, 64, 1024}, {512, 128, 512}, {256, 256, 256}, {128, 128, 256}});
  const Tilings thin = table(names, {{1024, 64, 4096}, {256, 512, 64}});
  const Tilings deep = table(names, {{128, 128, 256}});
  return register_blocks(device) * (((general + thin) * each("transposed", {0, 1}) * each("split_waves", {0})) +
                                    (deep * each("transposed", {0}) * each("split_waves", {2})));
}

Tilings wide(const DeviceInfo& device) {
  const Tilings blocks = register_blocks(device) + table({"block_rows", "lines"}, {{4, 3}, {12, 1}});
  return blocks * each("rows", {128, 512, 2048}) * each("columns", {64, 128, 256}) *
         each("depth", {128, 256, 512, 1024}) * each("transposed", {0, 1}) * each("split_waves", {0});
}

/// The size, in whole blocks and not much above `most`, that cuts an extent into equal pieces.
int evenly(int64_t extent, int most, int block) {
  return static_cast<int>(round_up(ceil_div(extent, ceil_div(extent, most)), block));
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  if (tiling["transposed"] == 1) {
    // Lines then run along m, which pays if b is k-contiguous or n is short, and c is small.
    if (planner.k() < 64 || (planner.major(planner.b) == Along::rows && planner.n() > 16)) {
      return refuse("transposing gains nothing here");
    }
    planner.transpose();
  }
  const int line = device.vector_bytes / 4;
  const int rows = tiling["block_rows"];
  const int lines = static_cast<int>(std::min<int64_t>(tiling["lines"], ceil_div(planner.n(), line)));
  const Blocking blocking{.rows = evenly(planner.m(), tiling["rows"], rows),
                          .columns = evenly(planner.n(), tiling["columns"], lines * line),
                          .depth = evenly(planner.k(), tiling["depth"], line)};
  const TileShape tile{.rows = blocking.rows,
                       .columns = blocking.columns,
                       .depth = line,

                       .multiply_adds_per_cycle = cost::fma_per_cycle(device),
                       .leaf_rows = rows,
                       .leaf_columns = lines * line};
  if (const auto refusal = planner.split(tile, tiling["split_waves"])) {
    return *refusal;
  }
  const Along a_major = planner.major(planner.a);
  const bool a_lines = planner.has_lines(planner.a, a_major, line);
  const bool pack_a = size_of(planner.a.dtype) == 2 || a_major == Along::rows || !a_lines;
  const Config config = planner.config(line)
                            .number("rows", rows)
                            .number("lines", lines)
                            .number("line", line)
                            .flag("pack_a", pack_a)
                            .flag("a_depth_major", a_major == Along::columns)
                            .flag("a_lines", a_lines)
                            .flag("b_lines", planner.has_lines(planner.b, Along::rows, line));
  const int64_t floats = blocking.b_floats() + blocking.sum_floats() + (pack_a ? blocking.a_floats() : 0);
  Plan plan = planner.finish(tile, {.kernel = config.instance("matmul/packed.cuh", "matmul::packed"),
                                    .cubes = along_x(tile_count(planner.shape(), tile.rows, tile.columns)),
                                    .shared_bytes = floats * 4,
                                    .arguments = {by_value(blocking)}});
  // The cube's size is only an argument. The code's own edges are those of the register block and the slices.
  plan.thorough = planner.m() % rows != 0 && planner.n() % line != 0 && planner.shape().split_depth > blocking.depth;
  return plan;
}

}  // namespace

Strategy packed_strategy() {
  return {.name = "matmul.packed",
          .op = "matmul",
          .summary = "register blocks over panels packed for the CPU's caches",
          .runs_on = only_cpu,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
