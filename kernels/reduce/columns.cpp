#include <algorithm>
#include <numeric>

#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

// Narrow lines make more loads of the same bytes, and each needs a register.
constexpr int most_loads = 32;
// One unit merges the levels of a stack, one after another.
constexpr Index tallest_stack = 32;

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

/// How many steps of a narrow matrix are read as one: as many as fill whole lines, and still leave several rounds.
int stack_for(const Job& job, int64_t width, int line, int64_t round) {
  if (job.strides[0].x != 1 || job.along.x != job.extents[0]) {
    return 1;
  }
  const int64_t fewest = line / std::gcd<int64_t>(line, job.extents[0]);
  const Index most = std::min({width / job.extents[0], job.length / (4 * round), tallest_stack});
  return static_cast<int>(std::max<int64_t>(most / fewest * fewest, 1));
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const Job& job = planner.job;
  if (job.extents[0] == 1 || (job.strides[0].x > job.along.x && job.length > 1)) {
    return refuse("neighbouring rows are further apart than the elements of one");
  }
  const int across = tiling["across"];
  const int down = tiling["down"];
  const int per_unit = tiling["bytes"] / (device.is_gpu() ? size_of(planner.problem.x.dtype) : 4);
  const int64_t width = int64_t{across} * per_unit;
  const int stack = stack_for(job, width, std::min(planner.full_line(), per_unit), int64_t{down} * tiling["loads"]);
  const int line = device.is_gpu() ? std::min(planner.line_across(stack), per_unit) : planner.full_line();
  const int loads = device.is_gpu() ? std::min(tiling["loads"], most_loads * line / per_unit) : tiling["loads"];
  const int64_t round = int64_t{down} * loads * stack;
  const int64_t whole_cubes = planner.lines_of_rows(width);
  if (const auto refusal = planner.split(whole_cubes, tiling["split_waves"], 2 * round, true)) {
    return *refusal;
  }
  const Config config = planner.config()
                            .tunables(tiling, {"across", "down"})
                            .number("loads", loads)
                            .number("stack", stack)
                            .number("line", line)
                            .number("lines", per_unit / line);
  const int64_t serial_lines = device.is_gpu() ? 1 : ceil_div(std::min<int64_t>(width, job.extents[0] * stack), line);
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
