#include "kernels/conv/unit.cuh"

#include <numeric>
#include <utility>

#include "kernels/conv/planner.hpp"
#include "kernels/conv/strategies.hpp"
#include "kernels/powers.hpp"

namespace tiletune::conv {
namespace {

constexpr int gpu_units = 128;
constexpr int most_gpu_sums = 64;
// With fewer channels than this, a tap is too short a run for a loop of its own.
constexpr int fewest_channels_for_a_run = 16;
constexpr int shortest_split = 32;

Tilings cubes(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "columns", "depth", "split_waves"}, rows);
}

/// The tilings that every device has. Zeros are inferred from the problem.
Tilings named() {
  return presets({"min", "max", "narrow", "balanced", "wide", "deep", "tall"}, cubes({{0, 0, 8, 4},
                                                                                      {0, 0, 32, 2},
                                                                                      {128, 32, 32, 4},
                                                                                      {128, 64, 32, 2},
                                                                                      {128, 128, 32, 2},
                                                                                      {128, 64, 64, 2},
                                                                                      {256, 64, 32, 2}}));
}

Tilings defaults(const DeviceInfo& device) {
  if (device.is_gpu()) {
    return named();
  }
  const int lines = device.vector_registers / 8;
  return named() + (table({"block_rows", "lines"}, {{6, lines}, {4, lines + 1}, {device.vector_registers * 3 / 4, 1}}) *
                    each("split_waves", {1, 8, 32}));
}

Tilings wide(const DeviceInfo& device) {
  return device.is_gpu() ? each("rows", {32, 64, 128, 256}) * each("columns", {16, 32, 64, 128}) *
                               each("depth", {8, 32}) * each("split_waves", {1, 4})
                         : each("block_rows", {3, 4, 5, 6, 7, 8, 14}) * each("lines", {1, 2, 3, 4}) *
                               each("split_waves", {1, 8, 32, 256});
}

/// A register block, and how many of them make a cube.
struct Blocks {
  int rows;
  int lines;
  int line;
  int depth;
  int down;
  int across;
};

Blocks blocks_for(const Tiling& tiling, int outs, const DeviceInfo& device) {
  const int line = std::min(device.vector_bytes / 4, power_of_two_from<int>(outs));
  if (tiling.tunables.front().name == "block_rows") {
    const int lines = std::min(tiling["lines"], ceil_div(outs, line));
    return {.rows = tiling["block_rows"],
            .lines = lines,
            .line = line,
            .depth = 1,
            .down = 32,
            .across = std::min(ceil_div(outs, lines * line), 4)};
  }
  const int rows = tiling["rows"] != 0 ? tiling["rows"] : (tiling.name == "min" ? 32 : 128);
  const int columns = tiling["columns"] != 0
                          ? tiling["columns"]
                          : std::clamp(power_of_two_from<int>(outs), 4, tiling.name == "min" ? 16 : 128);
  // A GPU's unit takes its share of the cube in blocks of up to four rows, as each row keeps several addresses in
  // registers. The CPU takes the same cube in blocks that fit its own.
  const int share = std::clamp(rows * columns / gpu_units, 1, most_gpu_sums);
  const int width = std::min(columns, device.is_gpu() ? std::max(share / 4, std::min(share, 4)) : 2 * line);
  const int block_rows = device.is_gpu() ? share / width : 4;
  return {.rows = block_rows,
          .lines = ceil_div(width, line),
          .line = std::min(line, width),
          .depth = device.is_gpu() ? std::max(tiling["depth"] / 32, 1) : 1,
          .down = rows / block_rows,
          .across = columns / width};
}

/// Takes the taps along x and the channels as one run, where they lie so in the source and in the weights.
void merge_channels_into_taps(Window& window) {
  Axis& x = window.axes[2];
  x.source *= window.ins;
  x.taps *= window.ins;
  x.stride *= window.ins;
  x.padding *= window.ins;
  x.source_stride = window.source.channel;
  x.tap_stride = window.weights.channel;
  window.ins = 1;
}

/// Makes the groups the axis that lines run along, and a group's few outputs the items.
void exchange_groups_and_outs(Window& window) {
  std::swap(window.groups, window.outs);
  std::swap(window.weights.group, window.weights.outer);
  window.target.group = std::exchange(window.target.channel, window.target.group);
  window.bias_stride *= window.groups;
  window.source.group = 0;
}

/// The weight gradient as a convolution of x by y, whose target is what `window` has as its weights.
Window exchanged(const Window& window) {
  Window result = window;
  for (Axis& axis : result.axes) {
    std::swap(axis.target, axis.taps);
    std::swap(axis.stride, axis.dilation);
    std::swap(axis.target_stride, axis.tap_stride);
  }
  std::swap(result.batch, result.ins);
  std::swap(result.source.outer, result.source.channel);
  result.weights = {.outer = window.target.channel, .group = window.target.group, .channel = window.target.outer};
  result.target = {.outer = window.weights.channel, .group = window.weights.group, .channel = 1};
  return result;
}

/// Cuts the contracted axes, the outermost first, into about `wanted` parts in all.
void split(UnitJob& job, int64_t wanted) {
  for (const int i : {3, 0, 1, 2}) {
    const int extent = i == 3 ? job.window.ins : job.window.axes[i].taps;
    job.split_lengths[i] = static_cast<int>(std::max<int64_t>(ceil_div(extent, wanted), i == 2 ? shortest_split : 1));
    job.splits[i] = ceil_div(extent, job.split_lengths[i]);
    wanted = std::max<int64_t>(wanted / job.splits[i], 1);
  }
}

/// Spreads a cube's blocks over the rows' own axis first, and then over the others.
UnitCut cut_for(const UnitJob& job, const Blocks& blocks, bool rows_are_images) {
  const UnitPoint space = job.space();
  int left = blocks.down;
  const auto spread = [&](int64_t extent) {
    const int count = std::min(left, power_of_two_from<int>(extent));
    left /= count;
    return count;
  };
  const int images = rows_are_images ? spread(ceil_div(space[Image], blocks.rows)) : 1;
  const int along = spread(ceil_div(space[X], rows_are_images ? 1 : blocks.rows));
  const int down = spread(space[Y]);
  return {.rows_are_images = rows_are_images,
          .rows = blocks.rows,
          .columns = blocks.lines * blocks.line,
          .images = images * left,
          .down = down,
          .along = along,
          .across = blocks.across};
}

/// Gives the right-hand factor whole blocks of contiguous columns, and describes where the output goes.
UnitJob prepare(Planner& planner, const Blocks& blocks, bool batched, const DeviceInfo& device, Parts& parts) {
  const int columns = blocks.lines * blocks.line;
  // The CPU has no quick way to convert single elements.
  if (!device.is_gpu() && !batched && size_of(planner.tensor(Role::source).dtype) == 2) {
    const int line = std::gcd(planner.window.ins, device.vector_bytes / 4);
    planner.to_channels_last(Role::source, DType::f32, line, line);
  }
  if (!planner.is_gradient()) {
    const int64_t panel_stride = planner.to_panels(blocks.line, blocks.lines);
    return {.window = planner.window, .panel_stride = panel_stride};
  }
  if (!planner.has_lines(Role::target, blocks.line) || planner.window.outs % columns != 0) {
    planner.to_channels_last(Role::target, DType::f32, blocks.line, columns);
  }
  Window window = planner.window;
  parts = {.out = 1, .in = round_up(window.outs, blocks.line)};
  parts.tap = window.ins * parts.in;
  parts.slab = planner.taps() * parts.tap;
  parts.part = window.groups * parts.slab;
  parts.describe(window);
  return {.window = window, .split_stride = parts.part, .panel_stride = columns};
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const Window given = planner.window;
  const bool batched = planner.problem.group_inputs == 1 && given.groups > given.outs;
  const Blocks blocks = blocks_for(tiling, batched ? given.groups : given.outs, device);
  const bool source_lines = planner.has_lines_across_groups(Role::source, blocks.line);
  if (batched) {
    exchange_groups_and_outs(planner.window);
  }
  if (!device.is_gpu() && blocks.rows * blocks.lines > device.vector_registers - 2) {
    return refuse("the block does not fit the registers");
  }
  Parts parts;
  UnitJob job = prepare(planner, blocks, batched, device, parts);
  job.batch_stride = batched ? given.source.group : 0;
  job.bias_group_stride = given.bias_stride * (batched ? 1 : given.outs);
  Window& window = job.window;
  const Axis& x = window.axes[2];
  const bool merges = planner.problem.pass != Pass::dgrad && !batched && window.ins < fewest_channels_for_a_run &&
                      x.dilation == 1 && x.source_stride == window.ins * window.source.channel &&
                      x.source + int64_t{x.stride} * (x.target + 256) < (1 << 26);
  if (merges) {
    merge_channels_into_taps(window);
  }
  if (planner.is_gradient()) {
    window = exchanged(window);
  }
  split(job, 1);
  const UnitCut cut = cut_for(job, blocks, planner.is_gradient() && !merges && !batched);
  const tile::Partitioning<10> partitioning = unit_partitioning(cut);
  if (planner.is_gradient()) {
    split(job, planner.wanted_splits(partitioning.cube_count(job.space()), tiling["split_waves"]));
    parts.count = job.split_count();
    if (batched) {
      std::swap(parts.slab, parts.out);
    }
    planner.reserve_parts(parts);
  }

  const Config config = planner.config(blocks.line)
                            .type("Source", planner.tensor(Role::source).dtype)
                            .type("Weight", planner.tensor(planner.second_factor()).dtype)
                            .flag("batched", batched)
                            .flag("source_lines", batched && source_lines)
                            .flag("rows_are_images", cut.rows_are_images)
                            .flag("taps_innermost", planner.is_gradient() || window.ins == 1)
                            .number("rows", blocks.rows)
                            .number("lines", blocks.lines)
                            .number("line", blocks.line)
                            .number("depth", batched ? 1 : blocks.depth)
                            .number("images", cut.images)
                            .number("down", cut.down)
                            .number("along", cut.along)
                            .number("across", cut.across);
  const UnitPoint space = job.space();
  const auto padded = [&](int axis, int size) {
    return static_cast<double>(round_up(space[axis], size)) / static_cast<double>(space[axis]);
  };
  const double work =
      planner.multiply_adds() * padded(cut.rows_are_images ? Image : X, blocks.rows) * padded(Out, cut.columns);
  const int64_t cubes = partitioning.cube_count(space);
  const double per_load =
      static_cast<double>(blocks.rows * cut.columns) / ((blocks.rows * (batched ? blocks.lines : 1)) + blocks.lines);
  const double rate = std::min(cost::fma_per_cycle(device), per_load * (device.is_gpu() ? 4 : (batched ? 0.6 : 1.5)));
  planner.add({.kernel = config.instance("conv/unit.cuh", "conv::unit"),
               .cubes = along_x(cubes),
               .units = along_x(device.is_gpu() ? gpu_units : 1),
               .arguments = planner.arguments(by_value(job))},
              work / rate / static_cast<double>(std::min<int64_t>(cubes, device.multiprocessors)),
              work * (1 + (8 / per_load)));
  return planner.finish(Arithmetic::fma, window.axes[2].padding > 0 && planner.taps() > 1 && window.outs % 2 == 1 &&
                                             (!planner.is_gradient() || parts.count > 1));
}

}  // namespace

Strategy unit_strategy() {
  return with_planner(plan, {.name = "conv.unit",
                             .summary = "implicit GEMM in register blocks on the tile layer, for any problem",
                             .runs_on = any_device,
                             .defaults = defaults,
                             .wide = wide});
}

}  // namespace tiletune::conv
