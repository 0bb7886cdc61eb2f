#include "kernels/matmul/wgmma.hpp"

#include <utility>

#include "kernels/conv/box_job.cuh"
#include "kernels/conv/planner.hpp"
#include "kernels/conv/strategies.hpp"

namespace tiletune::conv {
namespace {

// Each phase is a launch, with its own map of the target.
constexpr int most_phases = 8;

Tilings tiles(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "columns", "groups", "stages", "residents", "split_waves"}, rows);
}

Tilings defaults(const DeviceInfo& /*device*/) {
  return tiles({{128, 256, 2, 4, 1, 1},
                {256, 128, 2, 4, 1, 1},
                {128, 192, 2, 4, 1, 1},
                {128, 128, 2, 6, 1, 1},
                {128, 128, 1, 3, 2, 1},
                {256, 64, 2, 4, 1, 1},
                {128, 64, 1, 4, 2, 1},
                {64, 256, 1, 5, 1, 1},
                {64, 192, 1, 6, 1, 1},
                {64, 128, 1, 4, 2, 1},
                {128, 192, 2, 4, 1, 2}});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("rows", {64, 128, 256}) * each("columns", {64, 128, 192, 256}) * each("groups", {1, 2}) *
         each("stages", {3, 4, 6}) * each("residents", {1, 2}) * each("split_waves", {1, 2});
}

/// The box of 64 pixels, as z, y, x and images, that covers the targets in the fewest, and of those the widest.
std::array<int, 4> best_box(const std::array<int, 3>& targets, const Window& window) {
  std::array<int, 4> best{};
  int64_t fewest = INT64_MAX;
  for (int x = matmul::panel_rows; x >= 1; x /= 2) {
    for (int y = matmul::panel_rows / x; y >= 1; y /= 2) {
      for (int z = matmul::panel_rows / x / y; z >= 1; z /= 2) {
        const int images = matmul::panel_rows / x / y / z;
        const int64_t count = int64_t{ceil_div(targets[0], z)} * ceil_div(targets[1], y) * ceil_div(targets[2], x) *
                              ceil_div(window.batch, images);
        if (count < fewest &&
            std::max({z * window.axes[0].stride, y * window.axes[1].stride, x * window.axes[2].stride}) <= 256) {
          fewest = count;
          best = {z, y, x, images};
        }
      }
    }
  }
  return best;
}

struct MapAxis {
  int64_t extent;
  int64_t stride;
  int64_t box;
  int64_t step = 1;
};

/// Channels come first, in boxes of 128 bytes. Returns nothing if an axis repeats its elements, which TMA cannot.
std::optional<TensorMapRecipe> map_of(Address address, DType dtype, int64_t channels,
                                      const std::vector<MapAxis>& axes) {
  const int element = size_of(dtype);
  TensorMapRecipe map{.base = address,
                      .element_bytes = element,
                      .extents = {channels},
                      .box = {matmul::panel_row_bytes / element},
                      .steps = {1}};
  int64_t reach = round_up(channels * element, 16);
  for (const MapAxis& axis : axes) {
    if (axis.extent > 1 && axis.stride < channels) {
      return std::nullopt;
    }
    // The stride of an axis of extent one is never used, but must look valid.
    map.stride_bytes.push_back(axis.extent > 1 ? axis.stride * element : reach);
    reach = map.stride_bytes.back() * axis.extent;
    map.extents.push_back(axis.extent);
    map.box.push_back(axis.box);
    map.steps.push_back(axis.step);
  }
  return map;
}

/// The maps of the source, the weights and the target, for one phase.
std::array<std::optional<TensorMapRecipe>, 3> maps_of(const Planner& planner, const Phase& phase, const BoxJob& job,
                                                      int columns) {
  const Window& window = planner.window;
  std::array<std::vector<MapAxis>, 3> axes;
  for (int a = 2; a >= 0; --a) {
    const Axis& axis = phase.axes[a];
    axes[0].push_back({.extent = axis.source, .stride = axis.source_stride, .box = job.box[a], .step = axis.stride});
    axes[1].push_back({.extent = window.axes[a].taps, .stride = window.axes[a].tap_stride, .box = 1});
    axes[2].push_back({.extent = axis.target, .stride = axis.target_stride, .box = job.box[a]});
  }
  axes[0].push_back({.extent = window.batch, .stride = window.source.outer, .box = job.box[3]});
  axes[1].push_back({.extent = window.outs, .stride = window.weights.outer, .box = columns});
  axes[2].push_back({.extent = window.batch, .stride = window.target.outer, .box = job.box[3]});
  const Tensor& source = planner.tensor(Role::source);
  const Tensor& weights = planner.tensor(Role::weights);
  const Tensor& target = planner.tensor(Role::target);
  const Address first{.buffer = target.address.buffer,
                      .bytes = target.address.bytes + (phase.target_offset * size_of(target.dtype))};
  return {map_of(source.address, source.dtype, window.ins, axes[0]),
          map_of(weights.address, weights.dtype, window.ins, axes[1]),
          map_of(first, target.dtype, window.outs, axes[2])};
}

BoxJob job_for(const Planner& planner, const Phase& phase, const matmul::TileShape& tile) {
  const Window& window = planner.window;
  const std::array<int, 3> targets{phase.axes[0].target, phase.axes[1].target, phase.axes[2].target};
  BoxJob job{.outs = window.outs, .slices = ceil_div(window.ins, tile.depth), .splits = 1};
  std::ranges::copy(best_box(targets, window), static_cast<int*>(job.box));
  for (int a = 0; a < 3; ++a) {
    job.axes[a] = phase.axes[a];
    job.first_taps[a] = phase.first_taps[a];
    job.tap_steps[a] = planner.problem.pass == Pass::dgrad ? -window.axes[a].tap_step : 1;
    job.boxes.extents[a] = Divisor(ceil_div(targets.at(a), job.box[a]));
  }
  job.box_count = job.boxes.volume() * ceil_div(window.batch, job.box[3]);
  const bool gradient = planner.is_gradient();
  job.tiles_down = ceil_div(gradient ? window.outs : job.box_count * matmul::panel_rows, tile.rows);
  job.tiles_across = ceil_div(gradient ? phase.taps() * job.slices * matmul::panel_rows : window.outs, tile.columns);
  return job;
}

std::optional<Refusal> unsuitable(const Planner& planner) {
  const Window& window = planner.window;
  const int target_line = 16 / size_of(planner.tensor(Role::target).dtype);
  const bool far_steps = std::ranges::any_of(window.axes, [](const Axis& axis) { return axis.stride > 8; });
  if (window.groups > 1 || window.phases() > most_phases || far_steps || planner.problem.output_pixels() > (1 << 24)) {
    return refuse("takes one group, strides up to 8, up to {} phases and 2^24 pixels", most_phases);
  }
  if (planner.is_gradient() ? planner.line() != 8
                            : !planner.has_lines(Role::target, target_line) || window.outs % target_line != 0) {
    return refuse("{}", planner.is_gradient() ? "wgmma transposes 16-bit factors only"
                                              : "TMA needs an output of aligned lines of channels");
  }
  return std::nullopt;
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const bool gradient = planner.is_gradient();
  const DType input = planner.tensor(Role::source).dtype;
  const DType output = planner.output_type();
  const auto made = matmul::wgmma_engine(tiling, input, output, device);
  if (const auto refusal = std::holds_alternative<Refusal>(made) ? std::get<Refusal>(made) : unsuitable(planner)) {
    return *refusal;
  }
  const auto& engine = std::get<matmul::WgmmaEngine>(made);
  const matmul::TileShape& tile = engine.tile;
  const Window& window = planner.window;
  planner.give_factors_lines();
  const Kernel kernel = Config()
                            .type("Input", input)
                            .type("Output", output)
                            .flag("bias", planner.problem.bias != nullptr)
                            .number("bias_stride", window.bias_stride)
                            .merge(engine.config)
                            .flag("a_depth_major", !gradient)
                            .flag("b_depth_major", !gradient)
                            .flag("tma_store", true)
                            .instance("conv/wgmma.cuh", "conv::wgmma");

  bool thorough = window.axes[2].padding > 0 && window.outs % matmul::panel_rows != 0;
  for (int index = 0; index < window.phases(); ++index) {
    const Phase phase = planner.phase(index);
    BoxJob job = job_for(planner, phase, tile);
    auto [a, b, c] = maps_of(planner, phase, job, tile.columns);
    int64_t steps = int64_t{phase.taps()} * job.slices;
    if (gradient) {
      const int64_t pitch = steps * matmul::panel_rows;
      const int64_t wanted =
          planner.wanted_splits(int64_t{job.tiles_down} * job.tiles_across, tiling["split_waves"] * engine.residents);
      steps = job.split_boxes = static_cast<int>(std::max<int64_t>(ceil_div(job.box_count, wanted), 4));
      job.splits = ceil_div(job.box_count, job.split_boxes);
      const Parts parts{.count = job.splits,
                        .part = window.outs * pitch,
                        .out = pitch,
                        .tap = int64_t{job.slices} * matmul::panel_rows,
                        .in = 1};
      b = std::exchange(a, c);
      c = map_of(planner.reserve_parts(parts), output, pitch,
                 {{window.outs, pitch, matmul::panel_rows}, {job.splits, parts.part, 1}});
    }
    if (!a || !b || !c || steps == 0) {
      return refuse("{}", steps == 0 ? "a phase has no taps" : "TMA cannot read a tensor whose pixels overlap");
    }
    const int64_t count = int64_t{job.tiles_down} * job.tiles_across * job.splits;
    const auto depth = static_cast<double>(steps * tile.depth);
    planner.add(engine.launch(kernel, count, device, {planner.bias(), by_value(job), *a, *b, *c}),
                static_cast<double>(ceil_div(count, device.multiprocessors)) *
                    tile.cycles(tile.rows, tile.columns, depth, input, output),
                static_cast<double>(count) * depth * tile.rows * tile.columns, 1.0 / window.phases());
    thorough = thorough && (gradient ? job.splits > 1 : count > 1 && steps > tile.stages);
  }
  return planner.finish(Arithmetic::tensor_core, thorough);
}

}  // namespace

Strategy wgmma_strategy() {
  return with_planner(plan, {.name = "conv.wgmma",
                             .summary = "implicit GEMM on matmul.wgmma's cube, with a TMA box for each tap",
                             .runs_on = only_hopper,
                             .applies_to = has_wide_groups,
                             .defaults = defaults,
                             .wide = wide});
}

}  // namespace tiletune::conv
