#include <algorithm>

#include "kernels/depthwise/layer.hpp"
#include "kernels/depthwise/strategies.hpp"

namespace tiletune::depthwise {
namespace {

// `waves` cuts the slide until its units fill the card that many times as often, and `ahead` is how many steps it
// prefetches.
Tilings defaults(const DeviceInfo& /*device*/) {
  return table({"line", "rows", "columns", "ahead"}, {{8, 1, 2, 2},
                                                      {4, 1, 4, 2},
                                                      {4, 2, 2, 0},
                                                      {2, 1, 4, 2},
                                                      {2, 1, 8, 2},
                                                      {2, 2, 4, 0},
                                                      {1, 1, 8, 2},
                                                      {1, 2, 4, 0}}) *
         each("waves", {1, 2, 4});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("line", {1, 2, 4, 8}) * each("rows", {1, 2, 4}) * each("columns", {2, 3, 4, 6, 7, 8, 14}) *
         each("ahead", {0, 1, 2, 4}) * each("waves", {1, 2, 4, 8});
}

/// Kernels slide along their first axis, so the layer's own first goes there.
void bring_first_axis_forward(conv::Planner& planner) {
  std::swap(planner.window.axes[0], planner.window.axes[3 - planner.problem.rank]);
}

void set_blocks(Layer& layer, const Tiling& tiling, int rank) {
  const int rows = tiling["rows"];
  const int columns = tiling["columns"];
  layer.set_block(0, std::array{2 * rows * columns, rows, 1}.at(rank - 1));
  layer.set_block(1, rows);
  layer.set_block(2, columns);
}

/// Of one step.
Effort effort_of(const Layer& layer, bool gradient) {
  const Lattice& z = layer.axes[0];
  const int carried = (z.live() - z.block) * layer.axes[1].block * layer.axes[2].block;
  Effort effort = layer.effort();
  effort.loads *= static_cast<double>(z.advance(z.block)) / z.sources(z.block);
  // Sums move on for free, as the result of a product, but a weight gradient's targets must be copied.
  effort.links += gradient ? carried : 0;
  effort.held += carried;
  return effort;
}

Planned plan(conv::Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  bring_first_axis_forward(planner);
  Layer layer(planner, device);
  const bool gradient = planner.is_gradient();
  if (planner.window.ins > 1 || (planner.problem.rank == 1 && planner.window.target.channel != 1)) {
    return refuse("it takes neither a multiplier in dgrad nor a signal with channels first");
  }
  if (const std::optional<Refusal> refusal = layer.take_line(tiling["line"], gradient)) {
    return *refusal;
  }
  set_blocks(layer, tiling, planner.problem.rank);
  const Lattice& z = layer.axes[0];
  const Effort effort = effort_of(layer, gradient);
  const int residents = layer.residents(effort);
  const int all_steps = ceil_div(z.length(), z.block);
  if (residents == 0 || !layer.job({1, 1, 1})) {
    return refuse("the window does not fit the registers, or there are too many blocks");
  }
  const int64_t uncut = int64_t{layer.job({all_steps, 1, 1}).value_or(Job{}).count} * layer.lines();
  const int64_t wave = int64_t{device.persistent_cubes(residents)} * layer.units;
  const int64_t waves = ceil_div(uncut, wave) * tiling["waves"];
  const auto steps = static_cast<int>(ceil_div(all_steps, waves * wave / uncut));
  Job job = layer.job({steps, 1, 1}).value_or(Job{});
  const int64_t slides = int64_t{job.count} * layer.lines();
  const int64_t cubes = gradient ? layer.share(job, residents * static_cast<int>(waves), layer.units / layer.lanes)
                                 : ceil_div(slides, layer.units);
  // Each slide also starts the targets past its end, and loads or adds up its taps.
  const double wasted = (z.live() - z.block) / (2.0 * z.block);
  const double slide = (layer.cycles(effort) * (steps + wasted)) + layer.cycles({.others = effort.held + 20.0});
  return layer.finish({.kernel = "slide",
                       .config = Config().tunables(tiling, {"ahead"}),
                       .job = job,
                       .cubes = cubes,
                       .residents = residents,
                       .cycles = slide * static_cast<double>(slides),
                       .weight_loads = static_cast<double>(job.count)});
}

}  // namespace

Strategy slide_strategy() {
  return conv::with_planner(plan, {.name = "depthwise.slide",
                                   .summary = "a unit holds the window and slides down the first axis",
                                   .runs_on = any_gpu,
                                   .applies_to = conv::is_depthwise,
                                   .defaults = defaults,
                                   .wide = wide});
}

}  // namespace tiletune::depthwise
