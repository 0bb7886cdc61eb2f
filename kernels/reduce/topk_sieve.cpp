#include "kernels/reduce/topk_sieve.cuh"

#include <algorithm>

#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

// Of four times k teams, the best k seldom hide a second element above the bar.
constexpr int64_t teams_per_result = 4;

Tilings defaults(const DeviceInfo& /*device*/) { return each("group", {2, 8, 16}); }

Tilings wide(const DeviceInfo& /*device*/) { return each("group", {1, 4, 32}); }

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& /*device*/) {
  const Job& job = planner.job;
  const int line = planner.full_line();
  const int group = tiling["group"];
  const int64_t block_size = int64_t{group} * line;
  const int64_t blocks = job.length / block_size;
  if (job.along.x != 1 || blocks * line < job.k) {
    return refuse("needs contiguous rows of k groups or more");
  }
  const SieveRoom room{.ranks = round_up((2 * job.k) + block_size + (2 * line), line),
                       .teams = std::min<int64_t>(ceil_div(teams_per_result * job.k, line), blocks),
                       .blocks = blocks};
  const int64_t rows = rows_for_cpu_cube(job.length);
  const int64_t rounds = (job.length / line / 4) + blocks + (job.k * (8 + group));
  planner.add({.kernel = planner.config()
                             .tunables(tiling, {"group"})
                             .number("line", line)
                             .instance("reduce/topk_sieve.cuh", "reduce::topk_sieve"),
               .cubes = along_x(ceil_div(job.rows, rows)),
               .units = along_x(rows),
               .shared_bytes = room.bytes(line),
               .arguments = {by_value(room)}},
              {.rounds = static_cast<double>(rounds)});
  return planner.finish(job.k > 1 && job.length % block_size != 0 && blocks > room.teams);
}

}  // namespace

Strategy topk_sieve_strategy() {
  return for_functions(true, plan,
                       {.name = "reduce.topk_sieve",
                        .summary = "the maxima of each lane give a bar, and only groups that reach it are read again",
                        .runs_on = only_cpu,
                        .defaults = defaults,
                        .wide = wide});
}

}  // namespace tiletune::reduce
