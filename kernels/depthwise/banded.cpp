#include <algorithm>

#include "kernels/conv/planner.hpp"
#include "kernels/depthwise/banded_job.cuh"
#include "kernels/depthwise/strategies.hpp"

namespace tiletune::depthwise {
namespace {

using conv::Role;

// With narrower rows of taps, a band is nearly all zeros.
constexpr int fewest_taps_a_row = 7;

// A tile has `rows` × `columns` targets, a box up to `taps` a side, and each of `planes` takes a channel.
Tilings defaults(const DeviceInfo& /*device*/) {
  return table({"rows", "columns", "taps", "planes"}, {{32, 32, 32, 8},
                                                       {32, 32, 32, 16},
                                                       {16, 32, 32, 8},
                                                       {32, 64, 16, 8},
                                                       {16, 16, 16, 16},
                                                       {32, 32, 16, 16}}) *
         each("split_waves", {1, 2});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("rows", {16, 32, 64}) * each("columns", {16, 32, 64}) * each("taps", {16, 32, 64}) *
         each("planes", {8, 16}) * each("split_waves", {1, 2, 4});
}

bool suits(const Problem& problem) {
  const Conv conv(problem);
  const auto is_dense = [](const Conv::Axis& axis) { return axis.stride == 1 && axis.dilation == 1; };
  return conv::is_depthwise(problem) && conv.group_outputs == 1 && size_of(problem.dtype) == 2 && conv.rank == 2 &&
         conv.axes[2].taps >= fewest_taps_a_row && std::ranges::all_of(conv.axes, is_dense);
}

/// The pass as a forward convolution, whose target a weight gradient has yet to lay out.
BandedJob job_of(const conv::Planner& planner) {
  const conv::Window& window = planner.window;
  const conv::Phase phase = planner.phase(0);
  const conv::Axis& y = phase.axes[1];
  const conv::Axis& x = phase.axes[2];
  BandedJob job{
      .source = {y.source, x.source, window.source.outer, window.source.group, y.source_stride, x.source_stride},
      .taps = {y.taps, x.taps, 0, window.weights.group, y.tap_stride, x.tap_stride},
      .target = {y.target, x.target, window.target.outer, window.target.group, y.target_stride, x.target_stride},
      .top = y.padding,
      .left = x.padding,
      .channels = window.groups,
      .bias_stride = window.bias_stride};
  if (planner.is_gradient()) {
    std::swap(job.taps, job.target);
  }
  return job;
}

BandedLayout layout_of(const BandedJob& job, const Tiling& tiling) {
  BandedLayout layout{.rows = std::min(tiling["rows"], round_up(job.target.rows, 16)),
                      .columns = std::min(tiling["columns"], round_up(job.target.columns, 8)),
                      .tap_rows = ceil_div(job.taps.rows, ceil_div(job.taps.rows, tiling["taps"])),
                      .tap_columns = std::min(tiling["taps"], job.taps.columns)};
  // If a chunk starts where the image does, those before it need no product.
  BandedLayout aligned = layout;
  aligned.lead = -job.left & 15;
  return aligned.chunks() == layout.chunks() ? aligned : layout;
}

/// A plane's cycles for one term. Shared memory limits it: a load of matrices takes four, and any other access one.
double term_cycles(const BandedLayout& layout, const BandedJob& job, int planes) {
  const int chunks = std::min(layout.chunks(), ceil_div(job.source.columns + (layout.lead > 0 ? 0 : 15), 16));
  const double products = layout.tap_rows * (layout.diagonals() + (chunks * layout.rows / 4.0));
  const double pixels = (16.0 * chunks * layout.source_rows()) + (4.0 * layout.tap_rows * layout.tap_pitch());
  return products + (pixels / planes) + (pixels / 64);
}

Planned plan(conv::Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const int planes = tiling["planes"];
  BandedJob job = job_of(planner);
  const BandedLayout layout = layout_of(job, tiling);
  job.slabs = ceil_div(job.channels, planes);
  const auto grid = [](const Sheets& sheets, int rows, int columns) {
    return conv::Grid{
        {{}, conv::Divisor(ceil_div(sheets.rows, rows)), conv::Divisor(ceil_div(sheets.columns, columns))}};
  };
  if (planner.problem.x.elements() + planner.problem.y.elements() > INT32_MAX * int64_t{job.channels} / 2 ||
      planner.taps() * planner.window.batch > INT32_MAX / 2) {
    return refuse("it has too many pixels to number");
  }
  job.tiles = grid(job.target, layout.rows, layout.columns);
  job.boxes = grid(job.taps, layout.tap_rows, layout.tap_columns);
  job.terms = job.boxes.volume() * planner.window.batch;
  job.terms_per_cube = job.boxes.volume();
  const int64_t tiles = int64_t{job.tiles.volume()} * job.slabs;
  if (planner.is_gradient()) {
    job.terms_per_cube = static_cast<int>(ceil_div(job.terms, planner.wanted_splits(tiles, 2 * tiling["split_waves"])));
    const int64_t pitch = round_up(job.channels, 8);
    job.target = {job.target.rows, job.target.columns, planner.taps() * pitch, 1, job.target.columns * pitch, pitch};
    planner.reserve_parts(
        {.count = ceil_div(job.terms, job.terms_per_cube), .part = job.target.image_stride, .slab = 1, .tap = pitch});
  }

  const auto has_lines = [&](Role role) { return job.channels % 8 == 0 && planner.has_lines_across_groups(role, 8); };
  const Config config = planner.config(1)
                            .tunables(tiling, {"planes"})
                            .number("rows", layout.rows)
                            .number("columns", layout.columns)
                            .number("tap_rows", layout.tap_rows)
                            .number("tap_columns", layout.tap_columns)
                            .number("lead", layout.lead)
                            .flag("source_lines", has_lines(Role::source))
                            .flag("tap_lines", has_lines(planner.second_factor()))
                            .flag("target_lines", planner.is_gradient() || has_lines(Role::target));
  std::vector<Argument> arguments = planner.arguments(by_value(job));
  // A data gradient takes the taps from the last one back.
  std::get<Address>(arguments[1]).bytes += 2 * planner.phase(0).weight_offset;
  const int64_t cubes = tiles * ceil_div(job.terms, job.terms_per_cube);
  const double cube_cycles =
      planes * job.terms_per_cube * term_cycles(layout, job, planes) + (layout.rows * layout.columns);
  planner.add({.kernel = config.instance("depthwise/banded.cuh", "depthwise::banded"),
               .cubes = along_x(cubes),
               .units = along_x(int64_t{planes} * plane_size),
               .shared_bytes = int64_t{planes} * layout.words() * 4,
               .arguments = std::move(arguments)},
              static_cast<double>(ceil_div(cubes, device.multiprocessors)) * cube_cycles,
              500 * cube_cycles * static_cast<double>(cubes));
  return planner.finish(Arithmetic::tensor_core, job.left > 0 && job.tiles.volume() * job.boxes.volume() > 1);
}

}  // namespace

Strategy banded_strategy() {
  return conv::with_planner(plan, {.name = "depthwise.banded",
                                   .summary = "large 16-bit windows as banded products on tensor cores",
                                   .runs_on = any_gpu,
                                   .applies_to = suits,
                                   .defaults = defaults,
                                   .wide = wide});
}

}  // namespace tiletune::depthwise
