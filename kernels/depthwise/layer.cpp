#include "kernels/depthwise/layer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tiletune::depthwise {
namespace {

using conv::even_piece;
using conv::Role;

constexpr int registers_per_multiprocessor = 65536;
constexpr int usual_units = 128;
constexpr int most_registers = 255;
// Unrolling more than this takes the compilers seconds.
constexpr int most_links = 4096;

int grain_of(const Lattice& axis) { return axis.transposed ? axis.ratio() : 1; }

Config describe(const Lattice& axis, char name) {
  const std::initializer_list<std::pair<const char*, int64_t>> fields{{"source", axis.source},
                                                                      {"target", axis.target},
                                                                      {"taps", axis.taps},
                                                                      {"stride", axis.stride},
                                                                      {"dilation", axis.dilation},
                                                                      {"padding", axis.padding},
                                                                      {"common", axis.common},
                                                                      {"source_stride", axis.source_stride},
                                                                      {"target_stride", axis.target_stride},
                                                                      {"tap_stride", axis.tap_stride},
                                                                      {"block", axis.block},
                                                                      {"chunk", axis.chunk}};
  Config config;
  for (const auto& [field, value] : fields) {
    config.number(fmt::format("{}_{}", field, name), value);
  }
  return config;
}

}  // namespace

Layer::Layer(conv::Planner& planner, const DeviceInfo& device)
    : channels(planner.window.groups * planner.window.outs),
      planar(planner.window.axes[2].target > 1 && planner.window.axes[2].target_stride < planner.window.target.channel),
      planner_(planner),
      device_(device) {
  for (int i = 0; i < 3; ++i) {
    const conv::Axis& axis = planner.window.axes[i];
    const int dilation = axis.taps > 1 ? axis.dilation : 1;
    axes.at(i) = {.transposed = planner.problem.pass == Pass::dgrad,
                  .source = axis.source,
                  .target = axis.target,
                  .taps = axis.taps,
                  .stride = axis.stride,
                  .dilation = dilation,
                  .padding = axis.padding,
                  .common = std::gcd(axis.stride, dilation),
                  .source_stride = axis.source_stride,
                  .target_stride = axis.target_stride,
                  .chunk = axis.taps};
    set_block(i, 1);
  }
}

/// Of the image's stride, the offset, and the strides of the first `pixel_axes`.
bool Layer::is_aligned(Role role, int width, int pixel_axes) const {
  const conv::Tensor& tensor = planner_.tensor(role);
  const int aligned = device_.is_gpu() ? std::min(width, 16 / size_of(tensor.dtype)) : width;
  const bool is_source = role == Role::source;
  return tensor.offset % aligned == 0 &&
         (is_source ? planner_.window.source : planner_.window.target).outer % aligned == 0 &&
         std::all_of(axes.begin(), axes.begin() + pixel_axes, [&](const Lattice& axis) {
           return (is_source ? axis.source_stride : axis.target_stride) % aligned == 0;
         });
}

bool Layer::has_lines(int width) const {
  const conv::Window& window = planner_.window;
  const int sources = std::max(width / window.outs, 1);
  const bool contiguous = width <= channels && window.target.channel == 1 &&
                          (width % window.outs == 0 || window.outs % width == 0) &&
                          (sources == 1 || (window.source.group == 1 && window.ins == 1));
  return width == 1 ||
         (contiguous && (!device_.is_gpu() || (has_aligned_target(width) && is_aligned(Role::source, sources))));
}

bool Layer::has_aligned_target(int width) const { return channels % width == 0 && is_aligned(Role::target, width); }

/// How many pixels one access can take.
int Layer::run_of(Role role) const {
  const Lattice& x = axes[2];
  const conv::Window& window = planner_.window;
  const bool is_source = role == Role::source;
  if (!device_.is_gpu() || line > 1 || x.dilation > 1 || (is_source ? x.source_stride : x.target_stride) != 1) {
    return 1;
  }
  const auto steps =
      is_source ? std::array<int64_t, 5>{x.source, x.advance(x.block), x.chunks() > 1 ? x.advance_to_chunk(1) : 0,
                                         window.source.group, window.ins > 1 ? window.source.channel : 0}
                : std::array<int64_t, 5>{x.target, x.block, window.target.channel};
  int run = 16 / size_of(planner_.tensor(role).dtype);
  while (!is_aligned(role, run, 2) || std::ranges::any_of(steps, [&](int64_t step) { return step % run != 0; })) {
    run /= 2;
  }
  return run;
}

std::optional<Refusal> Layer::take_line(int width, bool crews) {
  if (width * input_bytes() > 16 || !has_lines(width)) {
    return refuse("the channels do not come in aligned lines of {}, of 16 bytes at most", width);
  }
  line = width;
  units = usual_units;
  if (crews) {
    form_crews(usual_units);
  }
  return std::nullopt;
}

void Layer::set_block(int axis, int wanted) {
  Lattice& own = axes.at(axis);
  // Runs of pixels need blocks that are powers of two.
  const int even = planar && axis == 2 ? std::min(own.length(), wanted) : even_piece(own.length(), wanted);
  own.block = round_up(even, grain_of(own));
}

void Layer::set_blocks(int rows, int columns) {
  set_block(1, rows);
  set_block(2, axes[1].target == 1 ? rows * columns : columns);
}

void Layer::set_chunks(int taps) {
  for (int i = 2; i >= 0; --i) {
    Lattice& axis = axes.at(i);
    // A part of the rows would mostly multiply by the zeros that fill the last chunk.
    const int wanted = i < 2 && taps < axis.taps ? 1 : taps;
    axis.chunk = std::min(round_up(even_piece(axis.taps, wanted), grain_of(axis)), axis.taps);
    taps = axis.chunks() > 1 ? 1 : taps / axis.chunk;
  }
}

void Layer::form_crews(int most_units, int multiple) {
  double best = 0;
  for (int count = multiple; count <= (planar ? multiple : std::min(round_up(lines(), multiple), most_units / 2));
       count += multiple) {
    const int all = most_units / count * count;
    // Slabs that split a sector of 32 bytes fetch it twice, and narrow ones take more passes through the cache.
    const double bytes = count * line * input_bytes();
    const double coalescing = count >= lines() ? 1 : bytes / (round_up(static_cast<int>(bytes), 32) + 8);
    const double worth = coalescing * lines() / round_up(lines(), count) * all / most_units;
    if (worth > best) {
      best = worth;
      lanes = count;
      units = all;
    }
  }
}

Effort Layer::effort() const {
  Effort effort{.links = 1, .loads = 1};
  double taps = 1;
  double targets = 1;
  for (const Lattice& axis : axes) {
    effort.links *= static_cast<double>(axis.block) / grain_of(axis) * axis.chunk;
    effort.loads *= axis.sources(axis.block);
    taps *= axis.chunk;
    targets *= axis.block;
  }
  effort.others = targets;
  effort.held = static_cast<int>(std::min<double>(taps + targets, most_links));
  return effort;
}

int64_t Layer::chunks() const { return int64_t{axes[0].chunks()} * axes[1].chunks() * axes[2].chunks(); }

int Layer::residents(const Effort& effort, int more_registers) const {
  // Addresses, masks, and room for a row of loads in flight.
  const int row = std::min(axes[2].sources(axes[2].block), 16);
  const int registers = (effort.held * line) + (row * ceil_div(line * input_bytes(), 4)) + 48 + more_registers;
  if (effort.links + effort.loads > most_links || (device_.is_gpu() && registers > most_registers)) {
    return 0;
  }
  const int roomy = round_up(std::min(registers * 5 / 4, most_registers), 8);
  return device_.is_gpu() ? std::min(registers_per_multiprocessor / (roomy * round_up(units, 4 * plane_size)), 8) : 1;
}

double Layer::cycles(const Effort& effort) const {
  const double accesses = effort.loads + effort.others;
  if (!device_.is_gpu()) {
    const double spilled = std::max(1.0 - (device_.vector_registers - 2.0) / effort.held, 0.0);
    return (effort.links * (1 + (4 * spilled)) / 2) + (accesses / 2) + 10;
  }
  const double instructions = (effort.links * line) + (accesses * (3 + (input_bytes() == 2 ? line : 0)));
  const double cache_passes = accesses * std::max(line * input_bytes() / 4, 1) * (planar ? 2 : 1);
  return std::max(instructions / 4, cache_passes) / plane_size;
}

int64_t Layer::exchange_bytes() const {
  const int64_t taps = int64_t{axes[0].chunk} * axes[1].chunk * axes[2].chunk;
  return planner_.is_gradient() && device_.is_gpu() ? taps * (units + 1) * line * 4 : 0;
}

std::optional<Job> Layer::job(const std::array<int, 3>& blocks) const {
  const conv::Window& window = planner_.window;
  Job job{.sharers = 1, .steps = blocks[0], .source_image = window.source.outer, .target_image = window.target.outer};
  double count = window.batch;
  for (int i = 0; i < 3; ++i) {
    const int64_t places =
        axes.at(i).phases() * ceil_div(axes.at(i).length(), int64_t{blocks.at(i)} * axes.at(i).block);
    count *= static_cast<double>(places);
    if (count * lines() > INT32_MAX / 2) {
      return std::nullopt;
    }
    job.places.extents[i] = conv::Divisor(places);
  }
  job.count = static_cast<int>(count);
  return job;
}

int64_t Layer::share(Job& job, int per_multiprocessor, int at_once) const {
  const int64_t kinds = slabs() * chunks();
  const int rounds = ceil_div(job.count, at_once);
  const auto most = static_cast<int>(std::max<int64_t>(device_.persistent_cubes(per_multiprocessor) / kinds, 1));
  job.sharers = ceil_div(rounds, ceil_div(rounds, most));
  return kinds * job.sharers;
}

/// Lays the weights out in lines if gathering them would take longer than a launch.
Config Layer::prepare_weights(double loads) {
  conv::Window& window = planner_.window;
  window.weights = {.outer = window.outs > 1 ? window.weights.outer : window.weights.group,
                    .channel = window.weights.channel};
  window.outs = channels;
  window.groups = 1;
  const auto has_weight_lines = [&] {
    const int aligned = device_.is_gpu() ? line : 1;
    return window.weights.outer == 1 && planner_.tensor(Role::weights).offset % aligned == 0 &&
           window.weights.channel % aligned == 0 &&
           std::ranges::all_of(window.axes, [&](const conv::Axis& axis) { return axis.tap_stride % aligned == 0; });
  };
  const double gathering = loads * channels * static_cast<double>(planner_.taps()) / device_.multiprocessors;
  if (!planar && !has_weight_lines() && gathering > 2 * cost::launch) {
    // With an odd number of lines, the taps of one channel fall into different sets of the cache.
    planner_.to_panels(line, lines() | 1);
  }
  return Config()
      .type("Weight", planner_.tensor(Role::weights).dtype)
      .flag("weight_lines", has_weight_lines())
      .number("weight_channel", window.weights.outer)
      .number("weight_in", window.weights.channel);
}

/// A part is [tap, channel].
Config Layer::prepare_parts(int count) {
  conv::Window& window = planner_.window;
  const int64_t pitch = int64_t{lines()} * line;
  int64_t size = pitch;
  for (int i = 2; i >= 0; --i) {
    window.axes[i].tap_stride = std::exchange(size, size * window.axes[i].taps);
  }
  planner_.reserve_parts({.count = count, .part = size, .slab = window.outs, .out = 1, .tap = pitch});
  return Config().number("part", size);
}

Planned Layer::finish(Main main) {
  const conv::Window& window = planner_.window;
  main.config.merge(planner_.config(1))
      .flag("gradient", planner_.is_gradient())
      .flag("planar", planar)
      .flag("streams", streams)
      .number("line", line)
      .number("units", units)
      .number("lanes", lanes)
      .number("residents", main.residents)
      .number("channels", channels)
      .number("ins", window.ins)
      .number("outs", window.outs)
      .number("source_channel", window.source.group)
      .number("source_in", window.source.channel)
      .number("target_channel", window.target.channel)
      .number("bias_stride", window.bias_stride)
      .number("source_run", run_of(Role::source))
      .number("target_run", run_of(Role::target));
  main.config.merge(planner_.is_gradient() ? prepare_parts(main.job.sharers) : prepare_weights(main.weight_loads));
  for (int i = 0; i < 3; ++i) {
    axes.at(i).tap_stride = window.axes[i].tap_stride;
    main.config.merge(describe(axes.at(i), "zyx"[i]));
  }
  const double busy = main.cycles / static_cast<double>(main.cubes) *
                      static_cast<double>(ceil_div(main.cubes, device_.multiprocessors));
  // The emulator pays for each access, and a block tests each source against each target.
  const double work = main.cycles * 2000;
  planner_.add(
      {.kernel = main.config.instance("depthwise/" + main.kernel + ".cuh",
                                      "depthwise::" + main.kernel + (planner_.is_gradient() ? "_gradient" : "")),
       .cubes = along_x(main.cubes),
       .units = along_x(units),
       .shared_bytes = std::max(main.shared_bytes, exchange_bytes()),
       .arguments = planner_.arguments(by_value(main.job))},
      busy, work);
  const bool has_edges =
      std::ranges::any_of(axes, [](const Lattice& axis) { return axis.padding > 0 && axis.taps > 1; });
  return planner_.finish(Arithmetic::fma, has_edges && main.job.count > 2);
}

}  // namespace tiletune::depthwise
