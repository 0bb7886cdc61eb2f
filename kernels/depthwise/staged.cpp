#include <algorithm>

#include "kernels/depthwise/layer.hpp"
#include "kernels/depthwise/strategies.hpp"

namespace tiletune::depthwise {
namespace {

constexpr int most_blocks_a_side = 32;
// For the place whose box is on its way.
constexpr int copy_registers = 24;
// A copy's address, mask and instruction.
constexpr double copy_cycles = 10.0 / 128;

Tilings defaults(const DeviceInfo& /*device*/) {
  return table({"line", "rows", "columns", "units"}, {{8, 2, 2, 128},
                                                      {4, 2, 4, 128},
                                                      {4, 2, 4, 256},
                                                      {2, 2, 8, 128},
                                                      {2, 4, 8, 256},
                                                      {2, 4, 4, 256},
                                                      {1, 4, 8, 256},
                                                      {1, 7, 8, 128}});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("line", {1, 2, 4, 8}) * each("rows", {1, 2, 4, 7}) * each("columns", {2, 4, 7, 8, 14}) *
         each("units", {128, 256});
}

/// A cube's place.
struct Box {
  std::array<int, 3> blocks;
  int64_t bytes;
  double cycles;  ///< For all the boxes of one image and slab.
};

Box box_of(const Layer& layer, const std::array<int, 3>& blocks, int copy_bytes, bool gradient) {
  int64_t sources = 1;
  int64_t targets = 1;
  double count = 1;
  for (int i = 0; i < 3; ++i) {
    const Lattice& axis = layer.axes.at(i);
    const int stretch = blocks.at(i) * axis.block;
    sources *= axis.sources(stretch);
    targets *= stretch;
    count *= static_cast<double>(axis.phases()) * ceil_div(axis.length(), stretch);
  }
  const int64_t bytes = (sources + (gradient ? targets : 0)) * layer.lanes * layer.line * layer.input_bytes();
  const int turns = ceil_div(blocks[0] * blocks[1] * blocks[2], layer.units / layer.lanes);
  const double computing = turns * round_up(layer.units, plane_size) * layer.cycles(layer.effort());
  const auto staged = static_cast<double>(bytes);
  const double copying = (staged / copy_bytes * copy_cycles) + (staged / cost::cache_bytes_per_cycle / 2);
  return {.blocks = blocks, .bytes = bytes, .cycles = count * (computing + copying + 100)};
}

/// The cheapest box that fits in `room`.
std::optional<Box> choose_box(const Layer& layer, int64_t room, int copy_bytes, bool gradient) {
  const auto most = [&](int i) {
    return std::min(ceil_div(layer.axes.at(i).length(), layer.axes.at(i).block), most_blocks_a_side);
  };
  std::optional<Box> best;
  for (int layer_and_row = 0; layer_and_row < most(0) * most(1); ++layer_and_row) {
    for (int x = 1; x <= most(2); ++x) {
      const Box box =
          box_of(layer, {(layer_and_row / most(1)) + 1, (layer_and_row % most(1)) + 1, x}, copy_bytes, gradient);
      if (box.bytes > room) {
        break;
      }
      best = !best || box.cycles < best->cycles ? box : best;
    }
  }
  return best;
}

Planned plan(conv::Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  Layer layer(planner, device);
  int copy_bytes = 16;
  while (copy_bytes >= 4 && !layer.has_lines(copy_bytes / layer.input_bytes())) {
    copy_bytes /= 2;
  }
  if (copy_bytes < 4 || planner.window.ins * planner.window.outs > 1 || planner.window.source.group != 1 ||
      planner.window.target.channel != 1) {
    return refuse("it needs channels in aligned words, and no multiplier");
  }
  if (const std::optional<Refusal> refusal = layer.take_line(tiling["line"], false)) {
    return *refusal;
  }
  layer.form_crews(tiling["units"], std::max(copy_bytes / (layer.line * layer.input_bytes()), 1));
  layer.set_blocks(tiling["rows"], tiling["columns"]);
  // More resident cubes would leave each too small a box for its halo.
  const int residents = std::min(layer.residents(layer.effort(), copy_registers), 384 / tiling["units"]);
  const std::optional<Box> box = residents == 0
                                     ? std::nullopt
                                     : choose_box(layer, ((device.shared_bytes_per_cube / residents) - 1024) / 2,
                                                  copy_bytes, planner.is_gradient());
  std::optional<Job> job = box ? layer.job(box->blocks) : std::nullopt;
  if (!box || !job) {
    return refuse("the window does not fit the registers, or two boxes the shared memory");
  }
  const int64_t cubes = layer.share(*job, residents, 1);
  const double unevenness = static_cast<double>(round_up(job->count, job->sharers)) / job->count;
  return layer.finish({.kernel = "staged",
                       .config = Config()
                                     .number("copy_bytes", copy_bytes)
                                     .number("blocks_z", box->blocks[0])
                                     .number("blocks_y", box->blocks[1])
                                     .number("blocks_x", box->blocks[2]),
                       .job = *job,
                       .cubes = cubes,
                       .residents = residents,
                       .shared_bytes = 2 * box->bytes,
                       .cycles = box->cycles * static_cast<double>(planner.window.batch * layer.slabs()) * unevenness,
                       .weight_loads = static_cast<double>(job->sharers) * layer.units / layer.lanes});
}

}  // namespace

Strategy staged_strategy() {
  return conv::with_planner(plan, {.name = "depthwise.staged",
                                   .summary = "the window in registers, and boxes of pixels through shared memory",
                                   .runs_on = any_gpu,
                                   .applies_to = conv::is_depthwise,
                                   .defaults = defaults,
                                   .wide = wide});
}

}  // namespace tiletune::depthwise
