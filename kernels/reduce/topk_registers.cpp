#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

constexpr int64_t largest_k = 16;

Tilings defaults(const DeviceInfo& device) {
  return table({"units", "loads"}, device.is_gpu() ? std::vector<std::vector<int>>{{64, 16}, {128, 8}, {256, 4}}
                                                   : std::vector<std::vector<int>>{{4, 1}, {64, 1}});
}

Tilings wide(const DeviceInfo& /*device*/) { return each("units", {32, 64, 128, 256}) * each("loads", {1, 4, 8, 16}); }

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const Job& job = planner.job;
  if (job.k > largest_k) {
    return refuse("k is above {}", largest_k);
  }
  const int line = device.is_gpu() ? 1 : planner.full_line();
  const int64_t lines = planner.lines_of_rows(line);
  const Config config = planner.config().tunables(tiling, {"loads"}).number("k", job.k).number("line", line);
  planner.add(
      {.kernel = config.instance("reduce/topk_registers.cuh", "reduce::topk_registers"),
       .cubes = along_x(ceil_div(lines, tiling["units"])),
       .units = along_x(tiling["units"])},
      {.rounds = static_cast<double>(ceil_div(job.length, tiling["loads"])) * (1 + (static_cast<double>(job.k) / 4)),
       .passes = job.strides[0].x == 1 ? 1.0 : 4.0});
  return planner.finish(job.k > 1 && job.length > tiling["loads"] && job.length % 2 == 1 && job.extents[0] % 2 == 1 &&
                        lines > tiling["units"]);
}

}  // namespace

Strategy topk_registers_strategy() {
  return for_functions(true, plan,
                       {.name = "reduce.topk_registers",
                        .summary = "small k: each unit keeps the leaders of its rows in registers",
                        .runs_on = any_device,
                        .defaults = defaults,
                        .wide = wide});
}

}  // namespace tiletune::reduce
