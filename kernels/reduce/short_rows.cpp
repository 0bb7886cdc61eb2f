#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

constexpr int64_t longest_pitch = 128;
// With more, too few cubes fit a multiprocessor for one's copies to hide behind another's work.
constexpr int64_t most_shared_bytes = 64 << 10;

Tilings defaults(const DeviceInfo& /*device*/) {
  return table({"units", "turns"}, {{128, 1}, {256, 1}, {256, 2}, {256, 4}});
}

Tilings wide(const DeviceInfo& /*device*/) { return each("units", {64, 128, 256, 512}) * each("turns", {1, 2, 4, 8}); }

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& /*device*/) {
  const Job& job = planner.job;
  const int64_t pitch = job.strides[0].x;
  if (planner.row_axes() != 1 || job.along.x != 1 || pitch > std::min<int64_t>(2 * job.length, longest_pitch) ||
      job.length > longest_pitch || planner.problem.x.offset % planner.full_line() != 0) {
    return refuse("needs rows of up to {} elements that follow each other from an aligned start", longest_pitch);
  }
  const int64_t rows = int64_t{tiling["units"]} * tiling["turns"];
  const int64_t shared_bytes = round_up(((rows * pitch) + job.length) * size_of(planner.problem.x.dtype), 16);
  if (shared_bytes > most_shared_bytes) {
    return refuse("so many rows of this length crowd the shared memory");
  }
  planner.add({.kernel = planner.config()
                             .tunables(tiling, {"units", "turns"})
                             .instance("reduce/short_rows.cuh", "reduce::short_rows"),
               .cubes = along_x(ceil_div(job.rows, rows)),
               .units = along_x(tiling["units"]),
               .shared_bytes = shared_bytes},
              {});
  return planner.finish(job.rows > rows && job.rows % 2 == 1 && job.length % 2 == 1);
}

}  // namespace

Strategy short_rows_strategy() {
  return for_functions(false, plan,
                       {.name = "reduce.short_rows",
                        .summary = "very short and odd axes, coalesced through shared memory",
                        .runs_on = any_gpu,
                        .defaults = defaults,
                        .wide = wide});
}

}  // namespace tiletune::reduce
