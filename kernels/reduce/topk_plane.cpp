#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

constexpr int64_t longest_row = 2048;

Tilings defaults(const DeviceInfo& /*device*/) { return each("units", {64, 128, 256}); }

Tilings wide(const DeviceInfo& /*device*/) { return each("units", {32, 512}); }

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& /*device*/) {
  const Job& job = planner.job;
  if (job.length > longest_row) {
    return refuse("rows are longer than {}", longest_row);
  }
  // Narrower lines, where wide ones would leave lanes empty.
  int line = planner.line_along();
  while (line > 1 && job.length <= int64_t{plane_size} * line / 2) {
    line /= 2;
  }
  const int64_t lines = ceil_div(job.length, plane_size * line);
  const int planes = tiling["units"] / plane_size;
  const Config config = planner.config().tunables(tiling, {"units"}).number("line", line).number("lines", lines);
  planner.add(
      {.kernel = config.instance("reduce/topk_plane.cuh", "reduce::topk_plane"),
       .cubes = along_x(ceil_div(job.rows, planes)),
       .units = along_x(tiling["units"])},
      {.rounds = 1 + (static_cast<double>(job.k * (4 + (lines * line))) / 8), .passes = job.along.x == 1 ? 1.0 : 4.0});
  return planner.finish(job.k > plane_size && job.length % (plane_size * line) != 0 && job.rows > planes &&
                        job.rows % 2 == 1);
}

}  // namespace

Strategy topk_plane_strategy() {
  return for_functions(true, plan,
                       {.name = "reduce.topk_plane",
                        .summary = "short rows: a plane holds one, and takes out the largest k times",
                        .runs_on = any_gpu,
                        .defaults = defaults,
                        .wide = wide});
}

}  // namespace tiletune::reduce
