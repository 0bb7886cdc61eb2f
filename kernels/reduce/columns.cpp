#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

Tilings cubes(const std::vector<std::vector<int>>& rows) {
  return table({"across", "down", "bytes", "loads", "split_waves"}, rows);
}

// `bytes` is what a unit takes of each step along the axis.
Tilings defaults(const DeviceInfo& device) {
  if (!device.is_gpu()) {
    return cubes({{1, 1, 4096, 8, 0}, {1, 1, 1024, 4, 0}, {1, 1, 8192, 8, 2}, {1, 1, 8192, 4, 4}});
  }
  return cubes({{128, 1, 16, 8, 0},
                {128, 1, 4, 16, 0},
                {64, 4, 16, 4, 0},
                {32, 8, 16, 4, 0},
                {32, 8, 4, 8, 0},
                {32, 16, 16, 4, 0},
                {8, 32, 16, 4, 0},
                {8, 64, 16, 8, 0},
                {128, 2, 16, 8, 4},
                {32, 8, 16, 4, 4},
                {32, 8, 16, 4, 8},
                {32, 8, 16, 8, 2},
                {4, 64, 16, 4, 4}});
}

Tilings wide(const DeviceInfo& device) {
  const Tilings shapes =
      device.is_gpu() ? table({"across", "down"}, {{256, 1}, {64, 2}, {32, 4}, {32, 8}, {16, 16}, {8, 32}, {2, 128}}) *
                            each("bytes", {4, 8, 16, 32})
                      : table({"across", "down"}, {{1, 1}}) * each("bytes", {256, 1024, 4096, 16384});
  return shapes * each("loads", {2, 4, 8}) * each("split_waves", {0, 2, 8});
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const Job& job = planner.job;
  // The CPU also gathers lines across short rows, which it would hardly fill along them.
  const bool gathers = !device.is_gpu() && job.length < int64_t{8} * planner.full_line();
  if (job.extents[0] == 1 || (job.strides[0].x > job.along.x && job.length > 1 && !gathers)) {
    return refuse("neighbouring rows are further apart than the elements of one");
  }
  const int across = tiling["across"];
  const int down = tiling["down"];
  const int per_unit = tiling["bytes"] / (device.is_gpu() ? size_of(planner.problem.x.dtype) : 4);
  const int line = device.is_gpu() ? std::min(planner.line_across(), per_unit) : planner.full_line();
  const int64_t width = int64_t{across} * per_unit;
  const int64_t round = int64_t{down} * tiling["loads"];
  const int64_t whole_cubes = ceil_div(job.extents[0], width) * (job.rows / job.extents[0]);
  if (const auto refusal = planner.split(whole_cubes, tiling["split_waves"], 2 * round, true)) {
    return *refusal;
  }
  const Config config = planner.config()
                            .tunables(tiling, {"across", "down", "loads"})
                            .number("line", line)
                            .number("lines", per_unit / line);
  const int64_t serial_lines = device.is_gpu() ? 1 : ceil_div(std::min<int64_t>(width, job.extents[0]), line);
  planner.add({.kernel = config.instance("reduce/columns.cuh", "reduce::columns"),
               .cubes = along_x(whole_cubes * job.parts),
               .units = along_x(int64_t{across} * down),
               .shared_bytes = width * down * (planner.problem.indices != nullptr ? 8 : 4)},
              {.rounds = static_cast<double>(ceil_div(job.part_length, round) * serial_lines)});
  return planner.finish(job.length > round && job.length % 2 == 1 && job.extents[0] % width != 0 &&
                        job.extents[0] > line);
}

}  // namespace

Strategy columns_strategy() {
  return for_functions(false, plan,
                       {.name = "reduce.columns",
                        .summary = "lines across outputs, for an axis that is not the contiguous one",
                        .runs_on = any_device,
                        .defaults = defaults,
                        .wide = wide});
}

}  // namespace tiletune::reduce
