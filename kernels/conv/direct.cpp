#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/conv/direct_job.cuh"
#include "kernels/conv/planner.hpp"
#include "kernels/conv/strategies.hpp"

namespace tiletune::conv {
namespace {

constexpr int cache_line = 16;  // In floats.
constexpr double most_patch_floats = 1 << 19;
constexpr double most_panel_floats = 1 << 22;
// Rough costs in cycles: of an element, a row and a whole copy, and of a block's start and end.
constexpr double element_cycles = 0.4;
constexpr double row_cycles = 10;
constexpr double copy_cycles = 200;
constexpr double block_cycles = 25;

/// A register block. Planar ones have lines of pixels in their rows, and the others lines of channels across.
struct Block {
  bool planar;
  int line;
  int rows;
  int across;

  [[nodiscard]] int columns() const { return planar ? across : across * line; }
  [[nodiscard]] double step_cycles() const {
    return std::max({rows * across / 2.0, (rows * (planar ? 0.75 : 0.5)) + (across / 2.0), 4.0});
  }
};

/// The target channels of one group.
int64_t channels_written(const Problem& generic) {
  const Conv problem(generic);
  return problem.pass == Pass::dgrad ? problem.group_inputs : problem.group_outputs;
}

bool suits_lines_of_channels(const Problem& problem) { return channels_written(problem) > 4; }

/// A depthwise layer with its channels last has better lines across its groups.
bool suits_lines_of_pixels(const Problem& problem) {
  const Operand& x = Conv(problem).x;
  return channels_written(problem) < 64 && (has_wide_groups(problem) || x.strides.back() != 1 || x.shape.back() < 8);
}

// A block has up to `across` lines or channels, and as many rows as then fit. A box has up to `pixels` targets.
Tilings packed_defaults(const DeviceInfo& device) {
  return each("across", {device.vector_registers / 8, 3}) * each("pixels", {128, 256, 1024});
}

Tilings planar_defaults(const DeviceInfo& /*device*/) {
  return each("across", {4}) * each("pixels", {512, 2048, 8192});
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("across", {1, 2, 3, 4, 6}) * each("pixels", {64, 128, 256, 512, 1024, 2048, 4096, 8192});
}

Block block_for(bool planar, int wanted, const Planner& planner, const DeviceInfo& device) {
  const int line = device.vector_bytes / 4;
  const int across = even_piece(ceil_div(planner.window.outs, planar ? 1 : line), wanted);
  // Each row has a pointer in a general register.
  int rows = 9;
  while (rows > 1 && (rows * across) + std::min(rows, across) + 1 > device.vector_registers) {
    --rows;
  }
  return {.planar = planar, .line = line, .rows = rows, .across = across};
}

/// Everything but the box and the slabs.
DirectJob job_for(const Planner& planner, bool planar) {
  const Window& window = planner.window;
  DirectJob job{.window = window,
                .transposed = planner.problem.pass == Pass::dgrad ? 1 : 0,
                .taps_innermost = window.axes[2].taps > 1 && window.axes[2].tap_stride == 1 ? 1 : 0};
  const Phase phase = planner.phase(0);
  for (int a = 0; a < 3; ++a) {
    const Axis& axis = phase.axes[a];
    const int taps = window.axes[a].most_taps();
    const int common = std::gcd(axis.stride, axis.dilation);
    // Lines of pixels need neighbouring targets to read neighbouring sources. Otherwise whole rows copy faster.
    const int step = planar || taps == 1 ? axis.stride : common;
    const int period = std::min(step / common, taps);
    job.samplings[a] = {
        .step = step, .period = period, .shift = taps > period ? axis.dilation / common : 0, .hop = axis.stride / step};
  }
  return job;
}

int64_t terms_of(const Window& window) { return int64_t{window.most_taps()} * window.ins; }

int span_of(const Axis& axis, const Sampling& sampling, int targets) {
  return ((targets - 1) * sampling.hop) + 1 + ((axis.most_taps() - 1) / sampling.period * sampling.shift);
}

/// Lays out the patch and the copy of the targets. False if the patch is too large.
bool set_box(DirectJob& job, const std::array<int, 4>& box, const std::array<int, 4>& targets, const Block& block) {
  const int ins = job.window.ins;
  // With an odd number of cache lines, neighbours fall into different sets.
  const auto spread = [](int floats) { return (ceil_div(floats, cache_line) | 1) * cache_line; };
  int size = block.planar ? 1 : (ins % (4 * cache_line) == 0 ? spread(ins) : ins);
  for (int a = 3; a >= 0; --a) {
    job.box[a] = box.at(a);
    job.boxes[a] = ceil_div(targets.at(a), box.at(a));
    job.spans[a] = a == 0 ? box[0] : span_of(job.window.axes[a - 1], job.samplings[a - 1], box.at(a));
    if (static_cast<double>(size) * job.spans[a] * job.sheets() * (block.planar ? ins : 1) > most_patch_floats) {
      return false;
    }
    job.patch.pixels[a] = std::exchange(size, size * job.spans[a]);
  }
  // A planar spot may end past its channel's last pixel.
  job.patch.channel = block.planar ? spread(size + block.line) : 1;
  job.sheet_size = block.planar ? job.patch.channel * ins : round_up(size, cache_line);
  job.targets = block.planar ? job.patch : Pitches{.pixels = {0, 0, 0, block.columns()}, .channel = 1};
  return true;
}

int spots_of(const DirectJob& job, const Block& block) {
  const int layers = job.box[0] * job.box[1];
  return layers * (block.planar ? std::min(job.box[2] * ceil_div(job.box[3], block.line),
                                           ceil_div(job.box[2] * job.spans[3], block.line))
                                : job.box[2] * job.box[3]);
}

int64_t slabs_of(const DirectJob& job, const Block& block) {
  return int64_t{job.window.phases()} * ceil_div(job.window.groups, job.slab_groups) *
         ceil_div(job.window.outs, job.slab_panels * block.columns());
}

/// Each core's cycles.
double cycles_of(const DirectJob& job, const Block& block, bool gradient, const DeviceInfo& device) {
  const auto terms = static_cast<double>(terms_of(job.window));
  const double spots = spots_of(job, block);
  const double rows = job.spans[0] * job.spans[1] * job.spans[2];
  const double staging = job.sheets() * (copy_cycles + (job.sheet_size * element_cycles) +
                                         (rows * row_cycles * (block.planar ? job.window.ins : 1)));
  const double blocks = std::ceil((gradient ? terms : spots) / block.rows);
  const double weights = copy_cycles + (terms * block.columns() * element_cycles);
  const double panel = (blocks * (((gradient ? spots : terms) * block.step_cycles()) + block_cycles)) + copy_cycles;
  const auto boxes = static_cast<double>(ceil_div(job.box_count(), job.sharers));
  // Nothing hides the wait for a cube's first patch, or the adding up of parts.
  const double cube =
      staging + (job.slab_groups * ((boxes * (staging + (job.slab_panels * panel))) +
                                    (job.slab_panels * weights * (gradient && job.sharers > 1 ? 4 : 1))));
  // Cores never run quite in step, so a part of the last cube has one to itself.
  return cube * (static_cast<double>(ceil_div(slabs_of(job, block) * job.sharers, device.multiprocessors)) + 0.15);
}

struct Option {
  DirectJob job{};
  double cycles = INFINITY;
};

/// Tries the ways to share out a job's boxes and panels.
void try_slabs(DirectJob job, const Block& block, bool gradient, const DeviceInfo& device, Option& best) {
  const Window& window = job.window;
  const int panels = ceil_div(window.outs, block.columns());
  // Groups that share cache lines stay on one core.
  const bool interleaved = window.source.channel == 1 || window.target.channel == 1;
  const int64_t wanted = 16 * int64_t{device.multiprocessors};
  const int64_t groups = std::max<int64_t>(window.groups * (gradient ? 1 : job.box_count()) / wanted,
                                           interleaved ? cache_line / std::min(window.ins, window.outs) : 1);
  const double panel_floats = static_cast<double>(terms_of(window)) * block.columns();
  job.slab_groups =
      even_piece(window.groups, std::min(groups, static_cast<int64_t>(most_panel_floats / panel_floats / panels)));
  for (int cuts = 1; cuts < 2 * panels; cuts *= 2) {
    job.slab_panels = ceil_div(panels, cuts);
    for (int64_t sharers = 1; sharers <= wanted;
         sharers = sharers == 1 ? std::max(device.multiprocessors, 2) : 2 * sharers) {
      job.sharers = std::min<int64_t>(sharers, job.box_count());
      const double cycles = cycles_of(job, block, gradient, device);
      if (cycles < best.cycles && panel_floats * job.slab_panels <= most_panel_floats) {
        best = {.job = job, .cycles = cycles};
      }
    }
  }
}

/// The cheapest job whose boxes have up to `pixels` targets.
Option choose(const Planner& planner, const Block& block, int pixels, const DeviceInfo& device) {
  const auto [layers, rows, columns] = planner.phase_targets();
  DirectJob job = job_for(planner, block.planar);
  Option best;
  for (int most = pixels; most >= 1 && (most >= pixels / 2 || !std::isfinite(best.cycles)); most /= 2) {
    for (int wanted = std::min(columns, most); wanted >= std::min({columns, most, 16}); wanted /= 2) {
      const int x = even_piece(columns, wanted);
      for (int deep = 1; deep < 2 * layers && deep * x <= most; deep *= 2) {
        const int z = even_piece(layers, deep);
        const int y = even_piece(rows, most / x / z);
        const int images = even_piece(planner.window.batch, most / x / z / y);
        if (set_box(job, {images, z, y, x}, {planner.window.batch, layers, rows, columns}, block) &&
            job.box_count() <= INT32_MAX) {
          try_slabs(job, block, planner.is_gradient(), device, best);
        }
      }
    }
  }
  return best;
}

/// Returns the bytes of scratch memory.
int64_t lay_out_scratch(DirectJob& job, const Block& block, bool gradient) {
  const int64_t terms = terms_of(job.window) + block.rows;
  const int64_t spots = spots_of(job, block) + block.rows;
  int64_t size = 0;
  const auto after = [&](int64_t words) { return static_cast<int>(size += round_up(words, cache_line)); };
  job.targets_at = after(int64_t{job.sheets()} * job.sheet_size);
  job.panels_at = after((block.planar ? job.targets.channel : spots) * block.columns());
  const int64_t panel = round_up(terms * block.columns(), cache_line);
  job.panel_stride = gradient || job.box_count() > job.sharers ? panel : 0;
  job.places_at = after(panel + ((job.slab_groups * job.slab_panels) - 1) * job.panel_stride);
  job.spots_at = after(2 * spots);
  job.terms_at = after(spots);
  return 4 * int64_t{after(terms)};
}

/// Points the job's weights at parts that lie in the order of its terms.
void write_to_parts(DirectJob& job, Planner& planner) {
  Window& window = job.window;
  const int64_t terms = terms_of(window);
  const Parts parts{.count = job.sharers,
                    .part = terms * window.outs * window.groups,
                    .slab = terms * window.outs,
                    .out = terms,
                    .tap = job.taps_innermost != 0 ? 1 : window.ins,
                    .in = job.taps_innermost != 0 ? planner.taps() : 1};
  planner.reserve_parts(parts);
  parts.describe(window);
  job.part_stride = parts.part;
}

template <bool Planar>
Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  const bool gradient = planner.is_gradient();
  const Block block = block_for(Planar, tiling["across"], planner, device);
  auto [job, cycles] = choose(planner, block, tiling["pixels"], device);
  if (!std::isfinite(cycles)) {
    return refuse("one window does not fit the caches");
  }
  const int64_t scratch_bytes = lay_out_scratch(job, block, gradient);
  const bool has_parts = gradient && job.sharers > 1;
  if (has_parts) {
    write_to_parts(job, planner);
  }
  const Config config =
      Config()
          .type("Input", planner.tensor(Role::source).dtype)
          .type("Output", has_parts ? DType::f32 : planner.tensor(gradient ? Role::weights : Role::target).dtype)
          .flag("planar", Planar)
          .flag("gradient", gradient)
          .number("line", block.line)
          .number("rows", block.rows)
          .number("across", block.across);
  planner.add({.kernel = config.instance("conv/direct.cuh", gradient ? "conv::direct_gradient" : "conv::direct"),
               .cubes = along_x(slabs_of(job, block) * job.sharers),
               .shared_bytes = scratch_bytes,
               .arguments = planner.arguments(by_value(job))},
              cycles, planner.multiply_adds());
  return planner.finish(Arithmetic::fma,
                        job.window.axes[2].padding > 0 && planner.taps() > 1 && job.window.outs % block.columns() != 0);
}

}  // namespace

Strategy packed_strategy() {
  return with_planner(plan<false>,
                      {.name = "conv.packed",
                       .summary = "padded patches and panels of weights in the caches, lines along channels",
                       .runs_on = only_cpu,
                       .applies_to = suits_lines_of_channels,
                       .defaults = packed_defaults,
                       .wide = wide});
}

Strategy planar_strategy() {
  return with_planner(plan<true>, {.name = "conv.planar",
                                   .summary = "the same with lines along pixels, for few channels or channels first",
                                   .runs_on = only_cpu,
                                   .applies_to = suits_lines_of_pixels,
                                   .defaults = planar_defaults,
                                   .wide = wide});
}

}  // namespace tiletune::conv
