#include "kernels/matmul/unit.cuh"

#include <algorithm>
#include <numeric>

#include "kernels/matmul/planner.hpp"
#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

Tilings blocks(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "lines", "line", "depth", "down", "across", "batches", "planes", "units"}, rows);
}

Tilings defaults(const DeviceInfo& device) {
  if (device.is_gpu()) {
    const Tilings general = blocks({{4, 1, 4, 4, 4, 8, 1, 4, 32},  //
                                    {2, 1, 2, 4, 4, 8, 1, 2, 32},
                                    {4, 1, 4, 4, 4, 4, 8, 1, 128},
                                    {2, 1, 2, 4, 1, 12, 1, 2, 8},
                                    {1, 1, 4, 4, 128, 1, 1, 2, 128},
                                    {1, 1, 1, 4, 4, 4, 16, 1, 256}});
    // Streams an n-contiguous b under a few rows of a.
    const Tilings streaming = blocks({{1, 1, 8, 8, 1, 128, 1, 1, 128}, {4, 1, 4, 8, 1, 128, 1, 1, 128}});
    return (general * each("split_waves", {0})) + (streaming * each("split_waves", {4}));
  }
  const int line = device.vector_bytes / 4;
  const int lines = device.vector_registers / 8;
  return (blocks({{6, lines, line, 1, 8, 4, 1, 1, 1},  //
                  {4, 16 / line, line, 1, 4, 1, 16, 1, 1},
                  {8, 1, line, 1, 4, 2, 4, 1, 1},
                  {1, 8, line, 1, 1, 2, 1, 1, 1}}) *
          each("split_waves", {0})) +
         (blocks({{4, 2, line, 1, 16, 4, 1, 1, 1}}) * each("split_waves", {4}));
}

Tilings wide(const DeviceInfo& device) {
  const Tilings shared = table({"down", "across", "batches", "planes", "units"},
                               device.is_gpu() ? std::vector<std::vector<int>>{{4, 8, 1, 4, 32}, {2, 4, 16, 1, 128}}
                                               : std::vector<std::vector<int>>{{16, 2, 1, 1, 1}, {4, 4, 8, 1, 1}});
  const Tilings block = each("rows", {2, 4, 8}) * each("lines", {1, 2}) *
                        each("line", {device.vector_bytes / 8, device.vector_bytes / 4}) *
                        each("depth", {device.is_gpu() ? 4 : 1});
  return (block * shared * each("split_waves", {0, 2})) +
         (table({"rows", "lines", "line", "depth", "down"}, {{2, 1, 2, 4, 1}}) * each("across", {6, 12}) *
          table({"batches", "planes"}, {{1, 2}}) * each("units", {1, 2, 4, 8, 16}) * each("split_waves", {0}));
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  // A ragged line goes a lane at a time, so on the CPU fewer columns than a line get shorter ones that fit exactly.
  const bool is_narrow = !device.is_gpu() && planner.n() < tiling["line"];
  const int line = is_narrow ? std::gcd(planner.shape().n, tiling["line"]) : tiling["line"];
  const int lines = is_narrow ? planner.shape().n / line : tiling["lines"];
  const int across = is_narrow ? 1 : tiling["across"];
  const tile::Partitioning<5> partitioning = unit_partitioning({.rows = tiling["rows"],
                                                                .columns = lines * line,
                                                                .down = tiling["down"],
                                                                .across = across,
                                                                .batches = tiling["batches"],
                                                                .planes = tiling["planes"]});
  const bool b_lines = planner.has_lines(planner.b, Along::rows, line);
  const double loads = tiling["rows"] + (lines * (b_lines ? 1 : line));
  const double block = tiling["rows"] * lines * line;
  const TileShape tile{
      .rows = partitioning.cube_extent(M),
      .columns = partitioning.cube_extent(N),
      .depth = tiling["depth"],
      .multiply_adds_per_cycle = std::min(cost::fma_per_cycle(device) / 2, block / loads * (device.is_gpu() ? 16 : 1)),
      .leaf_rows = tiling["rows"],
      .leaf_columns = lines * line};
  if (const auto refusal = planner.split(tile, tiling["split_waves"])) {
    return *refusal;
  }
  const Config config = planner.config(line)
                            .flag("b_lines", b_lines)
                            .tunables(tiling, {"rows", "depth", "down", "batches", "planes"})
                            .number("lines", lines)
                            .number("line", line)
                            .number("across", across);
  return planner.finish(tile, {.kernel = config.instance("matmul/unit.cuh", "matmul::unit"),
                               .cubes = along_x(partitioning.cube_count(space_of(planner.shape()))),
                               .units = along_x(int64_t{tiling["units"]} * tiling["planes"])});
}

}  // namespace

Strategy unit_strategy() {
  return {.name = "matmul.unit",
          .op = "matmul",
          .summary = "register blocks on the tile layer, straight from memory",
          .runs_on = any_device,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
