#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

constexpr int gpu_units = 256;

Tilings defaults(const DeviceInfo& device) {
  const std::vector<std::string> names{"team", "loads", "split_waves"};
  if (!device.is_gpu()) {
    return table(names, {{1, 4, 0}, {1, 1, 0}, {1, 4, 4}});
  }
  return table(names, {{1, 4, 0},
                       {4, 2, 0},
                       {8, 4, 0},
                       {32, 2, 0},
                       {32, 4, 0},
                       {32, 8, 0},
                       {128, 4, 0},
                       {128, 8, 0},
                       {256, 4, 0},
                       {512, 4, 0},
                       {1024, 4, 0},
                       {256, 4, 4},
                       {256, 4, 8},
                       {256, 4, 32},
                       {512, 4, 2},
                       {1024, 4, 1},
                       {1024, 4, 2}});
}

Tilings wide(const DeviceInfo& device) {
  const Tilings teams =
      each("team", device.is_gpu() ? std::vector{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024} : std::vector{1});
  return teams * each("loads", {1, 2, 4, 8}) * each("split_waves", {0, 1, 2, 4, 16});
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const Job& job = planner.job;
  const int team = tiling["team"];
  const int line = job.along.x == 1 ? planner.full_line() : 1;
  const int64_t round = int64_t{team} * tiling["loads"] * line;
  if (team > 1 && job.length * 2 < int64_t{team} * line) {
    return refuse("most of the team would be idle");
  }
  const int gpu_teams = team > plane_size ? 1 : gpu_units / team;
  const int64_t whole_cubes = device.is_gpu() ? ceil_div(job.rows, gpu_teams) : job.rows;
  if (const auto refusal =
          planner.split(whole_cubes, tiling["split_waves"], round * (device.is_gpu() ? 1 : 64), false)) {
    return *refusal;
  }
  const int64_t teams = device.is_gpu() ? gpu_teams : rows_for_cpu_cube(job.part_length);
  // Memory moves in sectors of 32 bytes, whatever part of them a team uses at a time.
  const double used_bytes =
      static_cast<double>(size_of(planner.problem.x.dtype)) * (job.along.x == 1 ? team * line : 1);
  const bool rows_adjoin = team == 1 && job.strides[0].x == 1;
  const Config config =
      planner.config().tunables(tiling, {"team", "loads"}).number("line", line).number("units", gpu_teams * team);
  planner.add({.kernel = config.instance("reduce/rows.cuh", "reduce::rows"),
               .cubes = along_x(ceil_div(job.rows * job.parts, teams)),
               .units = along_x(teams * team),
               .shared_bytes = int64_t{team} / plane_size * 8},
              {.rounds = static_cast<double>(ceil_div(job.part_length, round)),
               .passes = rows_adjoin ? 1 : std::max(32 / used_bytes, 1.0)});
  return planner.finish(job.rows > 1 && job.length > round && job.length % 2 == 1 && line > 1);
}

}  // namespace

Strategy rows_strategy() {
  return for_functions(false, plan,
                       {.name = "reduce.rows",
                        .summary = "lines along the axis: a unit, a plane, a cube or several cubes for each output",
                        .runs_on = any_device,
                        .defaults = defaults,
                        .wide = wide});
}

}  // namespace tiletune::reduce
