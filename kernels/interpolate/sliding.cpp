#include <algorithm>
#include <numeric>

#include "kernels/interpolate/planner.hpp"
#include "kernels/interpolate/strategies.hpp"
#include "kernels/powers.hpp"

namespace tiletune::interpolate {
namespace {

Tilings forward_defaults(const DeviceInfo& /*device*/) {
  return table({"units", "rows", "depth_bytes", "bytes"}, {{256, 8, 4096, 16},
                                                           {256, 16, 4096, 16},
                                                           {256, 32, 256, 16},
                                                           {128, 16, 512, 16},
                                                           {128, 32, 4096, 16},
                                                           {128, 64, 4096, 16},
                                                           {256, 32, 4096, 8},
                                                           {256, 32, 4096, 4}});
}

Tilings forward_wide(const DeviceInfo& /*device*/) {
  return each("units", {64, 128, 256}) * each("rows", {4, 8, 16, 32, 64, 128}) * each("depth_bytes", {128, 512, 4096}) *
         each("bytes", {4, 8, 16});
}

Planned plan_forward(Planner& planner, const Tiling& tiling) {
  planner.slice(tiling["depth_bytes"] / size_of(planner.problem.source.dtype));
  const Gathering gathering = Gathering::from_source(planner, tiling["bytes"]);
  planner.cut_into_teams(tiling["units"], tiling["rows"], gathering.line);
  return planner.finish(
      planner.config().merge(gathering.config()).instance("interpolate/sliding.cuh", "interpolate::sliding"));
}

// A unit takes up to `lines` lines of each row of y, and has `loads` in flight.
Tilings gradient_defaults(const DeviceInfo& /*device*/) {
  return table({"units", "rows", "depth_bytes", "lines", "loads"}, {{256, 8, 128, 1, 4},
                                                                    {256, 16, 128, 1, 4},
                                                                    {256, 32, 128, 1, 8},
                                                                    {128, 16, 64, 1, 8},
                                                                    {128, 32, 128, 2, 4},
                                                                    {256, 8, 256, 2, 8},
                                                                    {256, 16, 256, 2, 8},
                                                                    {256, 16, 1024, 4, 8}});
}

Tilings gradient_wide(const DeviceInfo& /*device*/) {
  return each("units", {64, 128, 256}) * each("rows", {4, 8, 16, 32, 64}) * each("depth_bytes", {64, 128, 256, 1024}) *
         each("lines", {1, 2, 4}) * each("loads", {4, 8});
}

// The sums that a unit's window may hold beside all its loads.
constexpr int most_window_sums = 32;
// With fewer columns in a tile, most of what it reads of y is halo.
constexpr int fewest_columns = 3;

/// The elements of each row of y that a team reads for so many of x, from an aligned start.
int64_t strip_for(const Planner& planner, int64_t elements, int source_line) {
  const int64_t depth = planner.job.depth;
  const Axis& axis = planner.job.across;
  const int64_t needed =
      (planner.advance(axis, planner.columns_in(elements) - 1) + planner.sources_for(axis, 1)) * depth;
  return std::min(round_up(needed + source_line - std::gcd<int64_t>(source_line, depth), source_line),
                  axis.outputs * depth);
}

Planned plan_gradient(Planner& planner, const Tiling& tiling) {
  const Interpolate& problem = planner.problem;
  Job& job = planner.job;
  const int units = tiling["units"];
  const int full_line = 16 / size_of(problem.source.dtype);
  const int per_unit = std::clamp(most_window_sums / problem.taps() / full_line, 1, tiling["lines"]) * full_line;
  planner.slice(tiling["depth_bytes"] / size_of(problem.source.dtype),
                int64_t{units} * per_unit / planner.sources_for(job.across, fewest_columns));
  const int source_line = planner.flattened_line(problem.source, full_line);
  const int loads = std::min(tiling["loads"], problem.taps() * per_unit > most_window_sums ? 4 : 8);
  const int lines = std::min(per_unit / source_line, loads);

  // Where x has fewer columns than y, shorter lines of it keep as many units busy.
  const int64_t share = ceil_div(int64_t{lines} * source_line * job.across.inputs, job.across.outputs);
  const auto most = static_cast<int>(power_of_two_from(std::min<int64_t>(share, 16 / size_of(problem.target.dtype))));
  const Gathering gathering(planner, most, std::gcd(4, job.depth), {.column = job.depth, .channel = 1});
  const auto loaders = [&](int64_t writers) {
    return ceil_div(strip_for(planner, writers * gathering.line, source_line), lines * source_line);
  };
  int64_t writers = std::min(job.elements.extent / gathering.line, units);
  while (writers > 0 && loaders(writers) > units) {
    --writers;
  }
  if (writers == 0) {
    return refuse("a column of x reaches more of y than a cube can load");
  }
  job.team = static_cast<int>(std::max(writers, loaders(writers)));
  planner.cut(units / job.team, tiling["rows"], writers * gathering.line);
  job.row_room = {.targets = static_cast<int>(planner.sources_for(job.down, job.rows.size)), .reach = problem.taps()};
  const Config config = planner.config()
                            .merge(gathering.config())
                            .number("source_line", source_line)
                            .number("lines", lines)
                            .number("together", loads / lines);
  return planner.finish(config.instance("interpolate/sliding.cuh", "interpolate::sliding_gradient"),
                        int64_t{8} * job.images.size * job.team * lines * source_line);
}

}  // namespace

Strategy sliding_strategy() {
  return planned_by(plan_forward,
                    {.name = "interpolate.sliding",
                     .summary = "rows are filtered across once, and slide through registers",
                     .runs_on = any_gpu,
                     .applies_to = [](const Problem& problem) { return !Interpolate(problem).is_gradient; },
                     .defaults = forward_defaults,
                     .wide = forward_wide});
}

Strategy sliding_gradient_strategy() {
  return planned_by(plan_gradient,
                    {.name = "interpolate.sliding_gradient",
                     .summary = "y is read once into sliding sums, which are filtered across in shared memory",
                     .runs_on = any_gpu,
                     .applies_to = [](const Problem& problem) { return Interpolate(problem).is_gradient; },
                     .defaults = gradient_defaults,
                     .wide = gradient_wide});
}

}  // namespace tiletune::interpolate
