#include "kernels/reduce/topk_select.cuh"

#include <algorithm>
#include <cmath>

#include "kernels/powers.hpp"
#include "kernels/reduce/planner.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune::reduce {
namespace {

constexpr int maxima_units = 256;
constexpr int64_t rank_bytes = 8;
constexpr Index widest_rank_line = 8;
constexpr int64_t shortest_threshold_row = 2048;
// The barriers and scans of one pass take as long as waiting for this many loads.
constexpr double rounds_per_pass = 4;

/// Room for k and some more, so that the selection can stop before it has fixed every digit.
int64_t capacity_for(const Job& job) {
  return power_of_two_from(std::max(std::min(job.length, job.k + (job.k / 4) + 8), widest_rank_line));
}

/// The rounds of a cube that passes over `lines` lines and then sorts.
double rounds_for(int64_t lines, int passes, const Job& job, int units, const DeviceInfo& device) {
  const auto capacity = static_cast<double>(capacity_for(job));
  const double stages = std::log2(capacity) * (std::log2(capacity) + 1) / 2;
  const double fixed = device.is_gpu() ? rounds_per_pass : Selector::bins / 8.0;
  return (passes * (fixed + static_cast<double>(ceil_div(lines, device.is_gpu() ? 4 * units : 1)))) +
         (stages * std::max(capacity / units, 1.0) / (device.is_gpu() ? 16 : 4));
}

Tilings cube_sizes(const DeviceInfo& device, const std::vector<int>& on_gpu) {
  return each("units", device.is_gpu() ? on_gpu : std::vector{1});
}

Planned plan_radix(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const Job& job = planner.job;
  const int64_t capacity = capacity_for(job);
  if (capacity > INT32_MAX) {
    return refuse("k is too large to sort");
  }
  const bool in_workspace = selector_bytes + (capacity * rank_bytes) > device.shared_bytes_per_cube / 2;
  planner.reserve(in_workspace ? job.rows * capacity * rank_bytes : 0);
  const int units = tiling["units"];
  const int line = planner.line_along();
  const Config config =
      planner.config().number("units", units).number("line", line).flag("sorts_in_workspace", in_workspace);
  planner.add(
      {.kernel = config.instance("reduce/topk_select.cuh", "reduce::topk_radix"),
       .cubes = along_x(job.rows),
       .units = along_x(units),
       .shared_bytes = selector_bytes + (in_workspace ? 0 : capacity * rank_bytes),
       .arguments = {by_value(static_cast<u32>(capacity))}},
      {.rounds = rounds_for(job.length / line * (device.is_gpu() ? 1 : 3), 3, job, units, device), .passes = 2});
  return planner.finish(job.length > std::max<int64_t>(capacity, int64_t{4} * units * line) && job.k > 1);
}

Planned plan_threshold(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  Job& job = planner.job;
  const int group = tiling["group"];
  if (job.length < std::max<int64_t>(2 * job.k * group, shortest_threshold_row)) {
    return refuse("needs rows of {} elements or more, and of twice the best k groups", shortest_threshold_row);
  }
  job.part_length = group;
  job.parts = ceil_div(job.length, group);
  planner.reserve(job.rows * job.parts * 4);
  const int line = planner.line_along();
  const int team = device.is_gpu() ? std::clamp(group / line / 4, 1, plane_size) : 1;
  planner.add({.kernel = planner.config()
                             .number("line", line)
                             .number("team", team)
                             .number("loads", group / line / team)
                             .instance("reduce/topk_select.cuh", "reduce::group_maxima"),
               .cubes = along_x(job.rows * ceil_div(job.parts, maxima_units / team)),
               .units = along_x(maxima_units)},
              {.rounds = device.is_gpu() ? 1 : static_cast<double>(group) / line / 2});

  const int units = tiling["units"];
  const int64_t capacity = capacity_for(job);
  planner.add({.kernel = planner.config()
                             .tunables(tiling, {"group", "units"})
                             .number("line", line)
                             .instance("reduce/topk_select.cuh", "reduce::topk_of_groups"),
               .cubes = along_x(job.rows),
               .units = along_x(units),
               .shared_bytes = selector_bytes + (2 * capacity * rank_bytes),
               .arguments = {by_value(static_cast<u32>(capacity))}},
              {.rounds = rounds_for(job.parts + (job.k * group / line / 4), 4, job, units, device),
               .passes = static_cast<double>(job.k * group) / static_cast<double>(job.length)});
  return planner.finish(job.length % group != 0 && job.k > 1);
}

}  // namespace

Strategy topk_radix_strategy() {
  return for_functions(true, plan_radix,
                       {.name = "reduce.topk_radix",
                        .summary = "any k: radix selection and a sort, by a cube for each row",
                        .runs_on = any_device,
                        .defaults = [](const DeviceInfo& device) { return cube_sizes(device, {64, 256, 1024}); },
                        .wide = [](const DeviceInfo& device) { return cube_sizes(device, {128, 512}); }});
}

Strategy topk_threshold_strategy() {
  return for_functions(
      true, plan_threshold,
      {.name = "reduce.topk_threshold",
       .summary = "long rows: one pass for the maxima of groups, and then only the best k groups",
       .runs_on = any_device,
       .defaults =
           [](const DeviceInfo& device) { return each("group", {16, 64, 128, 256}) * cube_sizes(device, {256, 512}); },
       .wide =
           [](const DeviceInfo& device) {
             return each("group", {16, 32, 64, 128, 256, 512}) * cube_sizes(device, {128, 256, 512, 1024});
           }});
}

}  // namespace tiletune::reduce
