#include <utility>

#include "kernels/conv/patch_job.cuh"
#include "kernels/conv/planner.hpp"
#include "kernels/conv/strategies.hpp"
#include "kernels/powers.hpp"

namespace tiletune::conv {
namespace {

// A multiprocessor reads this many bytes of shared memory a cycle.
constexpr double shared_bytes_per_cycle = 128;
constexpr int pack_units = 256;
// A larger box would not fit the shared memory even with one line a pixel.
constexpr int64_t most_patch_pixels = 1 << 14;

// `channels` is how many a slab of several groups should have, and `columns` the most that it writes.
Tilings defaults(const DeviceInfo& /*device*/) {
  return table({"planes", "turns", "columns", "channels"}, {{4, 2, 64, 16},
                                                            {4, 4, 64, 32},
                                                            {8, 2, 64, 16},
                                                            {8, 4, 32, 16},
                                                            {4, 4, 32, 8},
                                                            {8, 1, 64, 32},
                                                            {4, 8, 16, 16},
                                                            {2, 2, 32, 8}});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("planes", {2, 4, 8}) * each("turns", {1, 2, 4, 8}) * each("columns", {16, 32, 64}) *
         each("channels", {8, 16, 32});
}

// Here `planes` is the most that a cube may have, and `pixels` the size of its boxes.
Tilings gradient_defaults(const DeviceInfo& /*device*/) {
  return table({"planes", "turns", "columns", "channels", "pixels", "split_waves"}, {{12, 3, 64, 16, 128, 1},
                                                                                     {12, 5, 32, 32, 256, 1},
                                                                                     {12, 2, 64, 16, 128, 2},
                                                                                     {12, 1, 64, 16, 256, 2},
                                                                                     {12, 1, 32, 8, 512, 4},
                                                                                     {8, 3, 16, 16, 256, 4},
                                                                                     {8, 2, 32, 16, 64, 4}});
}

Tilings gradient_wide(const DeviceInfo& /*device*/) {
  return each("planes", {4, 12}) * each("turns", {1, 2, 3, 6}) * each("columns", {16, 32, 64}) *
         each("channels", {8, 32}) * each("pixels", {64, 256}) * each("split_waves", {1, 4});
}

/// Chooses the slabs' groups and columns. Returns the columns of one.
int choose_slabs(PatchJob& job, const Tiling& tiling, int line) {
  const Window& window = job.window;
  job.merged = std::clamp(tiling["channels"] / std::max(window.ins, window.outs), 1, window.groups);
  while (window.groups % job.merged != 0) {
    --job.merged;
  }
  const int outs = job.merged * window.outs;
  const bool tensor_cores = line == 8;
  job.column_slabs = ceil_div(outs, tensor_cores ? tiling["columns"] : std::max(tiling["columns"] * 3 / 16 / 4 * 4, 4));
  const int columns = round_up(ceil_div(outs, job.column_slabs), line);
  job.source.lines = Divisor(ceil_div(job.merged * window.ins, line));
  return tensor_cores ? power_of_two_from(columns) : columns;
}

/// Chooses the box of up to `pixels` targets for which computing and staging cost least. False if none will do.
bool choose_box(PatchJob& job, const Planner& planner, int pixels) {
  const std::array<int, 3> targets = planner.phase_targets();
  const Phase phase = planner.phase(0);
  const auto reach = [&](int a, int box) {
    const int64_t taps = job.window.axes[a].most_taps();
    return (int64_t{box - 1} * phase.axes[a].stride) + ((taps - 1) * phase.axes[a].dilation) + 1;
  };
  double least_cost = INFINITY;
  for (int x = std::min(pixels, targets[2]); x >= std::min(8, targets[2]); --x) {
    for (int z = 1; z <= std::min({pixels / x, targets[0], 8}); ++z) {
      const std::array box{z, std::min(pixels / x / z, targets[1]), x};
      double boxes = 1;
      double patch = 1;
      for (int a = 0; a < 3; ++a) {
        boxes *= ceil_div(targets.at(a), box.at(a));
        patch *= static_cast<double>(reach(a, box.at(a)));
      }
      // Rows that are not whole eights of pixels meet in the banks.
      const double cost = boxes * ((pixels * (x % 8 == 0 ? 2 : 2.3)) + patch);
      for (int a = 0; a < 3 && cost <= least_cost && patch <= most_patch_pixels; ++a) {
        least_cost = cost;
        job.boxes.extents[a] = Divisor(ceil_div(targets.at(a), box.at(a)));
        job.target.pixels.extents[a] = Divisor(box.at(a));
        job.source.pixels.extents[a] = Divisor(reach(a, box.at(a)));
      }
    }
  }
  job.source.count = job.source.pixels.volume();
  job.target.count = pixels;
  return std::isfinite(least_cost) && job.source.lines.value() <= 1024 &&
         planner.problem.x.elements() / planner.problem.x.shape.back() < INT32_MAX / 2 &&
         planner.problem.output_pixels() < INT32_MAX / 2;
}

/// Adds the main launch. A box takes `multiply_adds`, and reads `shared_reads` bytes of shared memory.
Planned finish(Planner& planner, const PatchJob& job, Launch launch, double multiply_adds, double shared_reads,
               const DeviceInfo& device) {
  const bool tensor_cores = planner.line() == 8;
  const double boxes = static_cast<double>(job.box_count()) * job.slabs();
  const double staged = job.source.bytes() + (planner.is_gradient() ? job.target.bytes() : 0);
  const double box_cycles = std::max(multiply_adds / (tensor_cores ? cost::mma_per_cycle : cost::fma_per_cycle(device)),
                                     shared_reads / shared_bytes_per_cycle) +
                            (staged / cost::cache_bytes_per_cycle);
  launch.cubes = along_x(int64_t{job.slabs()} * job.sharers);
  planner.add(std::move(launch), std::ceil(boxes / device.multiprocessors) * box_cycles,
              boxes * (multiply_adds + (20 * staged)));
  return planner.finish(tensor_cores ? Arithmetic::tensor_core : Arithmetic::fma,
                        job.window.axes[2].padding > 0 && planner.taps() > 1 && job.box_count() > 2 * job.sharers);
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const int line = planner.line();
  const int planes = tiling["planes"];
  const int turns = tiling["turns"];
  const int pixels = planes * turns * (line == 8 ? 16 : plane_size);
  PatchJob job{.window = planner.window, .chunk_slabs = 1};
  const int columns = choose_slabs(job, tiling, line);
  if (turns * columns * (line == 8 ? 1 : 2) > 256 || !choose_box(job, planner, pixels)) {
    return refuse("the sums do not fit the registers, or the patch the shared memory");
  }
  const int64_t chunks = round_up(int64_t{job.window.most_taps()} * job.source.lines.value(), 2);
  const int64_t shared_bytes = (2 * int64_t{job.source.bytes()}) + (chunks * ((16 * columns) + 4));
  if (shared_bytes > device.shared_bytes_per_cube) {
    return refuse("the weights and two patches do not fit the shared memory");
  }
  job.chunks = static_cast<int>(chunks);
  const auto residents = static_cast<int>(std::clamp<int64_t>(device.shared_bytes_per_cube / (shared_bytes + 1024), 1,
                                                              (turns * columns > 128 ? 8 : 16) / planes));
  job.sharers = std::clamp(device.persistent_cubes(residents) / job.slabs(), 1, job.box_count());

  const Config config = planner.config(line == 8 ? std::min(columns / 4, 8) : 4, job.merged)
                            .tunables(tiling, {"planes", "turns"})
                            .number("columns", columns)
                            .flag("merges", job.merged > 1)
                            .flag("source_lines", planner.has_lines(Role::source, line, job.merged));
  const int64_t slab_size = chunks * line * columns;
  const Address packed = planner.reserve(job.slabs() * chunks * 16 * columns);
  const Config packing = Config()
                             .type("Input", planner.tensor(Role::source).dtype)
                             .flag("transposed", planner.problem.pass == Pass::dgrad)
                             .number("columns", columns)
                             .number("turns", 1);
  planner.add({.kernel = packing.instance("conv/patch.cuh", "conv::pack_slabs"),
               .cubes = along_x(job.slabs() * ceil_div(slab_size, pack_units)),
               .units = along_x(pack_units),
               .arguments = {planner.tensor(Role::weights).address, packed, by_value(job)}},
              0, 100.0 * static_cast<double>(job.slabs() * slab_size), 0);
  std::vector<Argument> arguments = planner.arguments(by_value(job));
  arguments.push_back(std::exchange(arguments[1], packed));
  return finish(planner, job,
                {.kernel = config.instance("conv/patch.cuh", "conv::patch"),
                 .units = along_x(int64_t{planes} * plane_size),
                 .shared_bytes = shared_bytes,
                 .arguments = arguments},
                static_cast<double>(slab_size) * pixels,
                16.0 * job.chunks * (pixels + (planes * columns * (line == 8 ? 1 : 8))), device);
}

Planned plan_gradient(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const int line = planner.line();
  const int turns = tiling["turns"];
  PatchJob job{.window = planner.window};
  const int columns = choose_slabs(job, tiling, line);
  job.target.lines = Divisor(columns / line);
  if (turns * columns * (line == 8 ? 1 : 8) > 192 || !choose_box(job, planner, tiling["pixels"])) {
    return refuse("the sums do not fit the registers, or the patch the shared memory");
  }
  const int plane_chunks = turns * (line == 8 ? 2 : 1);
  const int64_t all_planes = ceil_div(planner.taps() * job.source.lines.value(), plane_chunks);
  job.chunk_slabs = static_cast<int>(ceil_div(all_planes, tiling["planes"]));
  const auto planes = static_cast<int>(ceil_div(all_planes, job.chunk_slabs));
  job.chunks = planes * plane_chunks;
  job.sharers = std::clamp(device.persistent_cubes(tiling["split_waves"]) / job.slabs(), 1, job.box_count());

  const int64_t pitch = int64_t{job.column_slabs} * columns;
  const int64_t slab = int64_t{job.chunk_slabs} * job.chunks * line * pitch;
  planner.reserve_parts({.count = job.sharers,
                         .part = slab * (job.window.groups / job.merged),
                         .slab = slab,
                         .members = job.merged,
                         .member = (job.window.ins * pitch) + job.window.outs,
                         .out = 1,
                         .tap = int64_t{job.source.lines.value()} * line * pitch,
                         .in = pitch});
  const Config config = planner.config(1)
                            .tunables(tiling, {"planes", "turns"})
                            .number("columns", columns)
                            .flag("source_lines", planner.has_lines(Role::source, line, job.merged))
                            .flag("target_lines", planner.has_lines(Role::target, line, job.merged));
  const int pixels = job.target.count;
  return finish(planner, job,
                {.kernel = config.instance("conv/patch_gradient.cuh", "conv::patch_gradient"),
                 .units = along_x(int64_t{planes} * plane_size),
                 .shared_bytes = (2 * (int64_t{job.source.bytes()} + job.target.bytes())) + (4 * int64_t{pixels}),
                 .arguments = planner.arguments(by_value(job))},
                static_cast<double>(job.chunks) * line * columns * pixels,
                16.0 * pixels * (job.chunks + (planes * job.target.lines.value())), device);
}

}  // namespace

Strategy patch_strategy() {
  return with_planner(plan,
                      {.name = "conv.patch",
                       .summary = "few channels, thin layers and small groups: weights on chip, each patch loaded once",
                       .runs_on = any_gpu,
                       .applies_to = [](const Problem& problem) { return Conv(problem).pass != Pass::wgrad; },
                       .defaults = defaults,
                       .wide = wide});
}

Strategy patch_gradient_strategy() {
  return with_planner(plan_gradient,
                      {.name = "conv.patch_gradient",
                       .summary = "the same for wgrad: sums on chip, each patch loaded once",
                       .runs_on = any_gpu,
                       .applies_to = [](const Problem& problem) { return Conv(problem).pass == Pass::wgrad; },
                       .defaults = gradient_defaults,
                       .wide = gradient_wide});
}

}  // namespace tiletune::conv
