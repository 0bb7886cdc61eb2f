#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

constexpr int64_t longest_row = 512;

Tilings defaults(const DeviceInfo& /*device*/) { return {Tiling{}}; }

Planned plan(Planner& planner, const Tiling& /*tiling*/, const DeviceInfo& /*device*/) {
  const Job& job = planner.job;
  if (job.length > longest_row || job.extents[0] == 1) {
    return refuse("needs several rows of up to {} elements", longest_row);
  }
  const int line = planner.full_line();
  const int64_t units = rows_for_cpu_cube(job.length * line);
  const Config config = planner.config().number("loads", 1).number("line", line);
  planner.add({.kernel = config.instance("reduce/lanes.cuh", "reduce::lanes"),
               .cubes = along_x(ceil_div(planner.lines_of_rows(line), units)),
               .units = along_x(units)},
              {.rounds = static_cast<double>(job.length) / 4});
  return planner.finish(job.length > line && job.length % 2 == 1 && job.extents[0] > line && job.extents[0] % 2 == 1);
}

}  // namespace

Strategy lanes_strategy() {
  return for_functions(false, plan,
                       {.name = "reduce.lanes",
                        .summary = "short rows, one for each lane, transposed in registers",
                        .runs_on = only_cpu,
                        .defaults = defaults});
}

}  // namespace tiletune::reduce
