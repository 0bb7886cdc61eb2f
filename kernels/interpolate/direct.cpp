#include "kernels/interpolate/planner.hpp"
#include "kernels/interpolate/strategies.hpp"

namespace tiletune::interpolate {
namespace {

// `bytes` is the widest access, and `depth_bytes` what a cube takes of each pixel.
Tilings defaults(const DeviceInfo& /*device*/) {
  return table({"units", "rows", "depth_bytes", "bytes", "loads"}, {{256, 8, 4096, 16, 8},
                                                                    {256, 16, 256, 16, 8},
                                                                    {128, 4, 4096, 16, 8},
                                                                    {128, 1, 512, 16, 4},
                                                                    {256, 8, 512, 16, 16},
                                                                    {128, 16, 4096, 8, 16},
                                                                    {256, 8, 4096, 4, 16},
                                                                    {256, 32, 4096, 4, 16}});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("units", {64, 128, 256}) * each("rows", {2, 4, 8, 16, 32}) * each("depth_bytes", {128, 512, 4096}) *
         each("bytes", {4, 8, 16}) * each("loads", {4, 8, 16});
}

Planned plan(Planner& planner, const Tiling& tiling) {
  const Interpolate& problem = planner.problem;
  planner.slice(tiling["depth_bytes"] / size_of(problem.source.dtype));
  const Gathering gathering = Gathering::from_source(planner, tiling["bytes"]);
  const int rows_in_flight = std::max(tiling["loads"] / gathering.loads(), 1);
  const int64_t reach = problem.is_gradient ? planner.sources_for(planner.job.down, 1) : problem.taps();
  const int64_t row_taps = ceil_div(reach, ceil_div(reach, std::max(rows_in_flight, 2)));
  const int64_t together =
      std::clamp<int64_t>(rows_in_flight / row_taps, 1, std::min(tiling["rows"], 32 / gathering.line));

  planner.cut_into_teams(tiling["units"], tiling["rows"], gathering.line);
  // The gradient of a steep enlargement has long bands, so fewer of them fit.
  for (int units = tiling["units"] / 2; units > 0 && planner.job.band_bytes() > planner.device.shared_bytes_per_cube;
       units /= 2) {
    planner.cut_into_teams(units, 1, gathering.line);
  }
  return planner.finish(planner.config()
                            .merge(gathering.config())
                            .number("row_taps", row_taps)
                            .number("together", together)
                            .instance("interpolate/direct.cuh", "interpolate::direct"));
}

}  // namespace

Strategy direct_strategy() {
  return planned_by(plan, {.name = "interpolate.direct",
                           .summary = "each line gathers its window, along channels or along a flattened row",
                           .runs_on = any_gpu,
                           .defaults = defaults,
                           .wide = wide});
}

}  // namespace tiletune::interpolate
