#include <utility>

#include "kernels/conv/implicit_job.cuh"
#include "kernels/conv/planner.hpp"
#include "kernels/conv/strategies.hpp"
#include "kernels/matmul/pipeline.hpp"

namespace tiletune::conv {
namespace {

// Unless the window is wide, a row of a stage has a bit for each tap of each axis.
constexpr int most_tap_bits = 32;
constexpr int loader_registers = 40;
constexpr int wide_loader_registers = 56;

Tilings mma_tiles(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "columns", "plane_rows", "plane_columns", "depth_bytes", "stages"}, rows);
}

Tilings mma_defaults(const DeviceInfo& /*device*/) {
  return (mma_tiles({{128, 128, 64, 64, 64, 4},
                     {128, 128, 64, 32, 128, 3},
                     {256, 64, 64, 32, 64, 3},
                     {128, 64, 64, 32, 64, 4},
                     {64, 128, 32, 64, 128, 3},
                     {64, 64, 32, 32, 128, 4},
                     {128, 32, 32, 32, 64, 4},
                     {128, 16, 32, 16, 64, 4}}) *
          each("split_waves", {1})) +
         (mma_tiles({{128, 128, 64, 64, 64, 4}, {64, 128, 32, 64, 128, 3}, {32, 128, 32, 32, 64, 4}}) *
          each("split_waves", {2, 4}));
}

Tilings mma_wide(const DeviceInfo& /*device*/) {
  return each("rows", {32, 64, 128, 256}) * each("columns", {32, 64, 128, 256}) *
         table({"plane_rows", "plane_columns"}, {{32, 32}, {64, 32}, {64, 64}}) *
         table({"depth_bytes", "stages"}, {{64, 4}, {128, 3}}) * each("split_waves", {1, 2, 4});
}

Tilings staged_tiles(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "columns", "unit_rows", "unit_columns", "depth", "stages"}, rows);
}

Tilings staged_defaults(const DeviceInfo& /*device*/) {
  return (staged_tiles(
              {{128, 128, 8, 8, 16, 3}, {128, 64, 8, 8, 16, 3}, {64, 64, 8, 4, 16, 4}, {128, 32, 8, 4, 16, 3}}) *
          each("split_waves", {1})) +
         (staged_tiles({{64, 128, 8, 8, 16, 3}, {64, 64, 8, 4, 16, 4}}) * each("split_waves", {4}));
}

Tilings staged_wide(const DeviceInfo& /*device*/) {
  return each("rows", {32, 64, 128}) * each("columns", {32, 64, 128}) *
         table({"unit_rows", "unit_columns"}, {{4, 4}, {8, 4}, {8, 8}}) *
         table({"depth", "stages"}, {{16, 3}, {32, 3}}) * each("split_waves", {1, 2, 8});
}

/// A few channels would be padded to a line under every tap. Where no window meets the padding along x, as in a patch
/// embedding, a row of taps can stand for them: together with the channels if those lie within it, or else with the
/// channels as the taps of an unused z.
void take_rows_of_taps_as_channels(Window& window) {
  Axis& x = window.axes[2];
  Axis& z = window.axes[0];
  const Index step = x.dilation * x.source_stride;
  if (x.taps == 1 || x.padding != 0 || !x.has_source(((x.target - 1) * x.stride) + ((x.taps - 1) * x.dilation))) {
    return;
  }
  if (step == window.ins * window.source.channel && x.tap_stride == window.ins * window.weights.channel) {
    window.ins *= x.taps;
  } else if (window.ins == 1 ||
             (z.source == 1 && z.taps == 1 && z.target == 1 && z.padding == 0 && x.taps > window.ins)) {
    if (window.ins > 1) {
      z.source = z.taps = window.ins;
      z.dilation = 1;
      z.source_stride = window.source.channel;
      z.tap_stride = window.weights.channel;
    }
    window.ins = x.taps;
    window.source.channel = step;
    window.weights.channel = x.tap_stride;
  } else {
    return;
  }
  x.source = x.target;
  x.source_stride *= x.target > 1 ? x.stride : 0;
  x.taps = x.stride = x.dilation = 1;
  x.tap_stride = 0;
}

/// The main launch, but for its kernel.
struct Product {
  Launch launch;
  Config config;
  matmul::TileShape tile;
  int output_line;
  double busy;
  double work;
};

void add_launches(Planner& planner, Product product, const ImplicitJob& job) {
  constexpr const char* header = "conv/implicit.cuh";
  Launch& launch = product.launch;
  if (planner.is_gradient() || job.splits == 1) {
    launch.kernel = planner.config(product.output_line)
                        .merge(product.config)
                        .instance(header, planner.is_gradient() ? "conv::implicit_gradient" : "conv::implicit");
    planner.add(launch, product.busy, product.work);
    return;
  }
  const int64_t area = int64_t{product.tile.rows} * product.tile.columns;
  const int64_t elements = volume(launch.cubes) * area;
  const Address parts = planner.reserve(elements * 4);
  const std::vector<Argument> whole =
      std::exchange(launch.arguments, {launch.arguments[0], launch.arguments[1], parts, by_value(job)});
  product.config.type("Input", planner.tensor(Role::source).dtype).type("Output", DType::f32);
  launch.kernel = product.config.flag("transposed", planner.problem.pass == Pass::dgrad)
                      .flag("c_lines", true)
                      .instance(header, "conv::implicit_part");
  planner.add(launch, product.busy, product.work);
  planner.add({.kernel = planner.config(joining_line)
                             .number("rows", product.tile.rows)
                             .number("columns", product.tile.columns)
                             .instance(header, "conv::join_parts"),
               .cubes = along_x(elements / job.splits / (int64_t{joining_units} * joining_line)),
               .units = along_x(joining_units),
               .arguments = {parts, planner.bias(), whole[3], by_value(job)}},
              0, static_cast<double>(elements), 0);
}

Planned plan_on(matmul::MakeEngine make, Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const bool gradient = planner.is_gradient();
  const DType input = planner.tensor(Role::source).dtype;
  const bool in_parts = !gradient && tiling["split_waves"] > 1;
  const DType output = in_parts ? DType::f32 : planner.output_type();
  const Window& window = planner.window;
  const int line = planner.line();
  if (planner.problem.pass == Pass::fwd && window.ins < line) {
    take_rows_of_taps_as_channels(planner.window);
  }
  const bool wide_window =
      !gradient && window.axes[0].most_taps() + window.axes[1].most_taps() + window.axes[2].most_taps() > most_tap_bits;
  auto made = make(tiling, {.input = input,
                            .output = output,
                            .b_depth_major = !gradient,
                            .loader_registers = wide_window ? wide_loader_registers : loader_registers});
  if (const auto* refusal = std::get_if<Refusal>(&made)) {
    return *refusal;
  }
  auto& engine = std::get<matmul::Engine>(made);
  const matmul::TileShape& tile = engine.tile;
  if (gradient && std::max(tile.rows, tile.columns) > engine.units * line) {
    return refuse("a row of a stage has more lines than the cube has units");
  }
  planner.give_factors_lines();
  const std::array<int, 3> targets = planner.phase_targets();
  const int64_t pixels = int64_t{window.batch} * targets[0] * targets[1] * targets[2];
  if (!planner.is_small(Role::source) || !planner.is_small(planner.second_factor()) || pixels > INT32_MAX / 2) {
    return refuse("its loaders have 32-bit offsets");
  }

  ImplicitJob job{.window = window,
                  .pixels = {Divisor(targets[0]), Divisor(targets[1]), Divisor(targets[2])},
                  .padded_ins = round_up(window.ins, line),
                  .splits = 1};
  const int64_t filter = int64_t{window.taps()} * job.padded_ins;
  const int64_t rows = gradient ? window.outs : pixels;
  const int64_t columns = gradient ? filter : window.outs;
  job.tiles_down = static_cast<int>(ceil_div(rows, tile.rows));
  job.tiles_across = static_cast<int>(ceil_div(columns, tile.columns));
  const int64_t tiles = int64_t{job.tiles_down} * job.tiles_across * window.groups * window.phases();
  int64_t depth = round_up(ceil_div(filter, window.phases()), tile.depth);
  if (gradient || in_parts) {
    const int64_t whole = gradient ? pixels : int64_t{window.most_taps()} * job.padded_ins;
    depth = round_up(std::max<int64_t>(ceil_div(whole, planner.wanted_splits(tiles, tiling["split_waves"])),
                                       4 * int64_t{tile.depth}),
                     tile.depth);
    job.split_depth = static_cast<int>(depth);
    job.splits = static_cast<int>(ceil_div(whole, depth));
  }
  if (in_parts && job.splits == 1) {
    return refuse("nothing to gain from splitting the depth");
  }
  if (gradient) {
    planner.reserve_parts({.count = job.splits,
                           .part = window.groups * rows * filter,
                           .slab = rows * filter,
                           .out = filter,
                           .tap = job.padded_ins,
                           .in = 1});
  }

  engine.stage("a", !gradient);
  engine.stage("b", !gradient);
  const Config product =
      engine.config.flag("wide_window", wide_window).flag("tensor_cores", engine.arithmetic == Arithmetic::tensor_core);
  const int64_t cubes = tiles * job.splits;
  const Launch launch{.cubes = along_x(cubes),
                      .units = along_x(engine.units),
                      .shared_bytes = engine.shared_bytes(),
                      .arguments = planner.arguments(by_value(job))};
  const double busy = static_cast<double>(ceil_div(cubes, device.multiprocessors)) *
                      tile.cycles(tile.rows, tile.columns, static_cast<double>(depth), input, output);
  add_launches(planner,
               {.launch = launch,
                .config = product,
                .tile = tile,
                .output_line = engine.output_line,
                .busy = busy,
                .work = static_cast<double>(cubes * depth) * tile.rows * tile.columns},
               job);
  return planner.finish(
      engine.arithmetic,
      window.axes[2].padding > 0 && rows % tile.rows != 0 && columns % tile.columns != 0 &&
          (gradient ? job.splits > 1 : job.tiles_down > 1 && depth > int64_t{tile.depth} * tile.stages));
}

}  // namespace

Strategy mma_strategy() {
  return with_planner([](Planner& planner, const Tiling& tiling,
                         const DeviceInfo& device) { return plan_on(matmul::mma_engine, planner, tiling, device); },
                      {.name = "conv.mma",
                       .summary = "implicit GEMM on matmul.mma's pipeline",
                       .runs_on = any_gpu,
                       .applies_to = has_wide_groups,
                       .defaults = mma_defaults,
                       .wide = mma_wide},
                      Splitting::any_pass);
}

Strategy staged_strategy() {
  return with_planner([](Planner& planner, const Tiling& tiling,
                         const DeviceInfo& device) { return plan_on(matmul::staged_engine, planner, tiling, device); },
                      {.name = "conv.staged",
                       .summary = "implicit GEMM on matmul.staged's pipeline",
                       .runs_on = any_gpu,
                       .applies_to = has_wide_groups,
                       .defaults = staged_defaults,
                       .wide = staged_wide},
                      Splitting::any_pass);
}

}  // namespace tiletune::conv
