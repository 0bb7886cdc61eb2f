#include "kernels/depthwise/layer.hpp"
#include "kernels/depthwise/strategies.hpp"

namespace tiletune::depthwise {
namespace {

// Enough cubes to even out the threads. Each of a weight gradient's has a part to be added up.
constexpr int cpu_cubes_per_thread = 16;
constexpr int cpu_parts_per_thread = 2;

Tilings blocks(const std::vector<std::vector<int>>& rows) { return table({"rows", "columns", "taps"}, rows); }

Tilings defaults(const DeviceInfo& device) {
  if (device.is_gpu()) {
    return ((each("line", {8}) * blocks({{2, 2, 9}, {1, 4, 9}})) +
            (each("line", {4}) * blocks({{2, 4, 27}, {4, 4, 9}, {1, 8, 16}})) +
            (each("line", {2}) * blocks({{3, 4, 49}, {4, 4, 27}, {2, 8, 27}, {1, 16, 32}, {1, 24, 32}})) +
            (each("line", {1}) * blocks({{4, 4, 49}, {4, 8, 81}, {1, 16, 32}}))) *
           each("split_waves", {1, 2});
  }
  return (device.vector_registers > 16 ? blocks({{2, 8, 9}, {1, 14, 11}, {4, 4, 9}, {4, 7, 49}})
                                       : blocks({{1, 8, 7}, {1, 7, 7}, {2, 4, 9}, {2, 6, 49}})) *
         each("stream", {0, 1});
}

Tilings wide(const DeviceInfo& device) {
  const Tilings all =
      each("rows", {1, 2, 3, 4, 7}) * each("columns", {2, 4, 7, 8, 14, 16, 28}) * each("taps", {7, 11, 32, 81});
  return device.is_gpu() ? each("line", {1, 2, 4, 8}) * all * each("split_waves", {1, 2, 4})
                         : all * each("stream", {0, 1});
}

/// Chooses the line, and how units make cubes.
std::optional<Refusal> arrange(Layer& layer, const Tiling& tiling, bool gradient, const DeviceInfo& device) {
  if (device.is_gpu()) {
    return layer.take_line(tiling["line"], gradient);
  }
  layer.line = device.vector_bytes / 4;
  while (!layer.has_lines(layer.line)) {
    layer.line /= 2;
  }
  layer.streams = tiling["stream"] != 0;
  if (layer.streams && (gradient || layer.line < 8 || !layer.has_aligned_target(layer.line))) {
    return refuse("only whole aligned lines of x or y can be streamed");
  }
  return std::nullopt;
}

Planned plan(conv::Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const bool gradient = planner.is_gradient();
  Layer layer(planner, device);
  if (const std::optional<Refusal> refusal = arrange(layer, tiling, gradient, device)) {
    return *refusal;
  }
  layer.set_blocks(tiling["rows"], tiling["columns"]);
  layer.set_chunks(tiling["taps"]);
  Effort effort = layer.effort();
  // A volume's patch has many more rows, and each has a mask.
  const int residents = layer.residents(effort, planner.problem.rank == 3 ? 24 : 0);
  std::optional<Job> job = layer.job({1, 1, 1});
  if (residents == 0 || !job) {
    return refuse("the block does not fit the registers, or there are too many");
  }
  const int64_t visits = int64_t{job->count} * layer.lines();
  int64_t cubes = ceil_div(visits, layer.units);
  if (!device.is_gpu()) {
    cubes = job->sharers =
        std::min(job->count, device.multiprocessors * (gradient ? cpu_parts_per_thread : cpu_cubes_per_thread));
  } else if (gradient) {
    cubes = layer.share(*job, residents * tiling["split_waves"], layer.units / layer.lanes);
  }
  // A block reads its taps and works out where it is.
  effort.others = effort.held + 20;
  const double all = layer.cycles(effort) * static_cast<double>(visits * layer.chunks() * planner.window.ins);
  return layer.finish({.kernel = "patch",
                       .job = *job,
                       .cubes = cubes,
                       .residents = residents,
                       .cycles = all,
                       .weight_loads = static_cast<double>(job->count)});
}

}  // namespace

Strategy patch_strategy() {
  return conv::with_planner(plan,
                            {.name = "depthwise.patch",
                             .summary = "a unit owns a block of outputs and reads each input once, for any window",
                             .runs_on = any_device,
                             .applies_to = conv::is_depthwise,
                             .defaults = defaults,
                             .wide = wide});
}

}  // namespace tiletune::depthwise
