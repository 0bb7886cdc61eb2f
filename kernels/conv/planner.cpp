#include "kernels/conv/planner.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "kernels/conv/rearrange.cuh"

namespace tiletune::conv {
namespace {

// Kernels hold coordinates in an int, and step some way past the edges.
constexpr int64_t farthest = int64_t{1} << 29;

Strides& strides_of(Window& window, Role role) {
  return role == Role::source ? window.source : (role == Role::weights ? window.weights : window.target);
}

int channels_of(const Window& window, Role role) { return role == Role::target ? window.outs : window.ins; }

int64_t stride_of(const Operand& operand, int64_t axis) {
  return axis >= 0 && operand.shape[axis] > 1 ? operand.strides[axis] : 0;
}

Strides activation_strides(const Operand& operand, int64_t groups) {
  const int64_t channel = operand.shape.back() > 1 ? operand.strides.back() : 1;
  return {.outer = stride_of(operand, 0),
          .group = groups > 1 ? operand.shape.back() / groups * channel : 0,
          .channel = channel};
}

Window window_of(const Conv& problem) {
  const bool transposed = problem.pass == Pass::dgrad;
  const Operand& source = transposed ? problem.y : problem.x;
  const Operand& target = transposed ? problem.x : problem.y;
  const int64_t out_stride = stride_of(problem.w, 0);
  const int64_t in_stride = stride_of(problem.w, problem.rank + 1);
  Window window{.batch = static_cast<int>(problem.batch),
                .groups = static_cast<int>(problem.groups),
                .ins = static_cast<int>(transposed ? problem.group_outputs : problem.group_inputs),
                .outs = static_cast<int>(transposed ? problem.group_inputs : problem.group_outputs),
                .source = activation_strides(source, problem.groups),
                .weights = {.outer = transposed ? in_stride : out_stride,
                            .group = problem.groups > 1 ? problem.group_outputs * out_stride : 0,
                            .channel = transposed ? out_stride : in_stride},
                .target = activation_strides(target, problem.groups),
                .bias_stride = problem.bias != nullptr ? stride_of(*problem.bias, 0) : 0};
  for (int i = 0; i < 3; ++i) {
    const Conv::Axis& axis = problem.axes.at(i);
    const int own = i < 3 - problem.rank ? -1 : i - 2 + problem.rank;
    window.axes[i] = {.source = static_cast<int>(transposed ? axis.output : axis.input),
                      .target = static_cast<int>(transposed ? axis.input : axis.output),
                      .taps = static_cast<int>(axis.taps),
                      .stride = static_cast<int>(axis.stride),
                      .dilation = static_cast<int>(axis.dilation),
                      .padding = static_cast<int>(axis.before),
                      .phases = static_cast<int>(transposed ? std::min(axis.stride, axis.input) : 1),
                      .tap_step = static_cast<int>(transposed ? axis.stride / std::gcd(axis.stride, axis.dilation) : 1),
                      .source_stride = stride_of(source, own),
                      .target_stride = stride_of(target, own),
                      .tap_stride = stride_of(problem.w, own)};
  }
  return window;
}

bool fits_coordinates(const Conv& problem) {
  const auto fits = [](const Conv::Axis& axis) {
    return std::max({axis.input + axis.before + std::abs(axis.after), axis.stride * (axis.output + 256),
                     axis.stride * axis.dilation}) < farthest;
  };
  return std::ranges::all_of(problem.axes, fits) && problem.w.elements() < farthest && problem.batch < farthest;
}

}  // namespace

void Parts::describe(Window& window) const {
  window.weights = {.outer = out, .group = slab, .channel = in};
  int64_t stride = tap;
  for (Axis& axis : std::views::reverse(window.axes)) {
    axis.tap_stride = std::exchange(stride, stride * axis.taps);
  }
}

Planner::Planner(const Problem& generic, const DeviceInfo& device)
    : problem(generic), window(window_of(problem)), generic_(generic), device_(device) {
  const auto tensor_of = [&](const Operand& operand) {
    return Tensor{
        .address = {.buffer = generic.operand_index(operand.name)}, .offset = operand.offset, .dtype = operand.dtype};
  };
  const bool transposed = problem.pass == Pass::dgrad;
  tensors_ = {tensor_of(transposed ? problem.y : problem.x), tensor_of(problem.w),
              tensor_of(transposed ? problem.x : problem.y)};
}

Phase Planner::phase(int index) const {
  return problem.pass == Pass::dgrad ? phase_of<true>(window, index) : phase_of<false>(window, index);
}

std::array<int, 3> Planner::phase_targets() const {
  const Phase first = phase(0);
  return {first.axes[0].target, first.axes[1].target, first.axes[2].target};
}

std::array<std::pair<int64_t, Index*>, 5> Planner::axes_of(Window& window, Role role) {
  const auto spatial = [&](Axis& axis) -> std::pair<int64_t, Index*> {
    if (role == Role::weights) {
      return {axis.taps, &axis.tap_stride};
    }
    return role == Role::source ? std::pair(axis.source, &axis.source_stride)
                                : std::pair(axis.target, &axis.target_stride);
  };
  Strides& strides = strides_of(window, role);
  return {{{role == Role::weights ? window.outs : window.batch, &strides.outer},
           spatial(window.axes[0]),
           spatial(window.axes[1]),
           spatial(window.axes[2]),
           {window.groups, &strides.group}}};
}

bool Planner::is_aligned(Window seen, Role role, int width) const {
  const int aligned = device_.is_gpu() ? std::min(width, 16 / size_of(tensor(role).dtype)) : 1;
  return tensor(role).offset % aligned == 0 &&
         std::ranges::all_of(axes_of(seen, role), [&](const auto& axis) { return *axis.second % aligned == 0; });
}

bool Planner::has_lines(Role role, int width, int groups) const {
  Window seen = window;
  Strides& strides = strides_of(seen, role);
  strides.group *= groups == window.groups ? 0 : groups;
  return (strides.channel == 1 || channels_of(window, role) * groups == 1) && is_aligned(seen, role, width);
}

bool Planner::has_lines_across_groups(Role role, int width) const {
  Window seen = window;
  return std::exchange(strides_of(seen, role).group, 0) == 1 && is_aligned(seen, role, width);
}

bool Planner::is_small(Role role) const {
  Window seen = window;
  const auto axes = axes_of(seen, role);
  double reach = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t overhang =
        i >= 1 && i <= 3 ? window.axes[i - 1].taps * int64_t{window.axes[i - 1].dilation} + window.axes[i - 1].padding
                         : 0;
    reach += static_cast<double>(axes.at(i).first + overhang) * static_cast<double>(*axes.at(i).second);
  }
  return reach < INT32_MAX;
}

void Planner::add_move(const char* kernel, Config config, Address from, Address to, std::vector<Extent> axes,
                       Extent along, int teams) {
  // Neighbouring units read neighbouring elements.
  std::erase_if(axes, [](const Extent& axis) { return axis.extent == 1; });
  std::ranges::stable_sort(axes, {}, &Extent::from);
  Move move{.extent = static_cast<int>(along.extent), .stride = along.from};
  int64_t count = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    move.axes[i] = {.extent = Divisor(axes[i].extent),
                    .lanes = static_cast<int>(axes[i].lanes),
                    .from = axes[i].from,
                    .to = axes[i].to};
    count *= axes[i].extent;
  }
  too_large_to_move_ = too_large_to_move_ || count > INT32_MAX;
  move.count = static_cast<int>(count);
  const auto elements = static_cast<double>(count * along.lanes);
  add({.kernel = config.number("rank", axes.size() <= 4 ? 4 : most_moved_axes).instance("conv/rearrange.cuh", kernel),
       .cubes = along_x(ceil_div(count, rearrange_units / teams)),
       .units = along_x(rearrange_units),
       .shared_bytes = int64_t{rearrange_units} * 4,
       .arguments = {from, to, by_value(move)}},
      0, 10 * elements, 4 * elements / generic_.bytes());
}

void Planner::to_channels_last(Role role, DType dtype, int line, int padding) {
  Tensor& moved = tensors_.at(static_cast<size_t>(role));
  Index& channel_stride = strides_of(window, role).channel;
  const int channels = channels_of(window, role);
  int64_t size = round_up(channels, padding);
  std::vector<Extent> axes{{.extent = size / line, .from = line * channel_stride, .to = line, .lanes = line}};
  const auto others = axes_of(window, role);
  for (const auto& [extent, stride] : std::views::reverse(others)) {
    axes.push_back({.extent = extent, .from = *stride, .to = size});
    *stride = extent > 1 ? size : 0;
    size *= extent;
  }
  const Tensor copy{.address = reserve(size * size_of(dtype)), .dtype = dtype};
  add_move("conv::copy_lines", Config().type("Input", moved.dtype).type("Output", dtype).number("line", line),
           moved.address, copy.address, axes,
           {.extent = channels, .from = std::exchange(channel_stride, 1), .lanes = line}, 1);
  moved = copy;
}

void Planner::give_factors_lines() {
  for (const Role role : {Role::source, second_factor()}) {
    if (!has_lines(role, line())) {
      to_channels_last(role, tensor(role).dtype, line(), line());
    }
  }
}

int64_t Planner::to_panels(int line, int lines) {
  Tensor& moved = tensors_.at(static_cast<size_t>(Role::weights));
  Strides& strides = window.weights;
  const int width = line * lines;
  std::vector<Extent> axes{{.extent = lines, .from = line * strides.outer, .to = line, .lanes = line}};
  int64_t size = width;
  const auto place = [&](int64_t extent, Index& stride, int lanes) {
    axes.push_back({.extent = extent, .from = std::exchange(stride, size), .to = size, .lanes = lanes});
    size *= extent;
  };
  place(window.ins, strides.channel, 0);
  for (Axis& axis : std::views::reverse(window.axes)) {
    place(axis.taps, axis.tap_stride, 0);
  }
  Index panel_stride = width * strides.outer;
  place(ceil_div(window.outs, width), panel_stride, width);
  place(window.groups, strides.group, 0);
  const Tensor copy{.address = reserve(size * 4)};
  add_move("conv::copy_lines", Config().type("Input", moved.dtype).type("Output", copy.dtype).number("line", line),
           moved.address, copy.address, axes,
           {.extent = window.outs, .from = std::exchange(strides.outer, 1), .lanes = line}, 1);
  moved = copy;
  return panel_stride;
}

int64_t Planner::wanted_splits(int64_t tiles, int waves) const {
  return std::max<int64_t>(int64_t{waves} * device_.multiprocessors / tiles, 1);
}

Address Planner::reserve_parts(const Parts& parts) {
  return parts_.emplace(parts, reserve(parts.count * parts.part * 4)).second;
}

Config Planner::config(int width, int groups) const {
  return Config()
      .type("Input", generic_.dtype)
      .type("Output", output_type())
      .flag("bias", problem.bias != nullptr)
      .flag("transposed", problem.pass == Pass::dgrad)
      .flag("c_lines", is_gradient() || has_lines(Role::target, width, groups));
}

Argument Planner::bias() const {
  return problem.bias != nullptr ? Address{.buffer = generic_.operand_index("bias")} : null_pointer();
}

std::vector<Argument> Planner::arguments(Argument job) const {
  return {tensor(Role::source).address, tensor(second_factor()).address, bias(),
          parts_ ? parts_->second : tensor(is_gradient() ? Role::weights : Role::target).address, std::move(job)};
}

void Planner::add(Launch launch, double busy, double work, double share_of_bytes) {
  plan_.launches.push_back(std::move(launch));
  plan_.cycles = plan_.cycles.value_or(0) + cost::of_launch(busy, share_of_bytes * generic_.bytes(), device_);
  plan_.work += work;
}

Planned Planner::finish(Arithmetic arithmetic, bool thorough) {
  if (parts_) {
    const auto [parts, address] = *parts_;
    const Window whole = window_of(problem);
    std::vector<Extent> axes{
        {.extent = whole.groups / parts.members, .from = parts.slab, .to = parts.members * whole.weights.group},
        {.extent = parts.members, .from = parts.member, .to = whole.weights.group},
        {.extent = whole.outs, .from = parts.out, .to = whole.weights.outer},
        {.extent = whole.ins, .from = parts.in, .to = whole.weights.channel}};
    int64_t tap_stride = parts.tap;
    for (const Axis& axis : std::views::reverse(whole.axes)) {
      axes.push_back({.extent = axis.taps, .from = tap_stride, .to = axis.tap_stride});
      tap_stride *= axis.taps;
    }
    // With few elements and many parts, several units share the parts of each.
    const bool few = problem.w.elements() < 1024 * int64_t{device_.multiprocessors};
    const int teams = device_.is_gpu() && few && parts.count >= 16 ? (problem.w.elements() < 4096 ? 32 : 8) : 1;
    add_move("conv::sum_parts", Config().type("Output", problem.w.dtype).number("teams", teams), address,
             tensor(Role::weights).address, axes, {.extent = parts.count, .from = parts.part, .lanes = parts.count},
             teams);
  }
  if (too_large_to_move_) {
    return refuse("a tensor has too many lines to rearrange");
  }
  plan_.arithmetic = arithmetic;
  plan_.thorough = thorough;
  return std::move(plan_);
}

bool is_depthwise(const Problem& problem) {
  const Conv conv(problem);
  return conv.groups > 1 && conv.group_inputs == 1;
}

bool has_wide_groups(const Problem& problem) { return !is_depthwise(problem) || Conv(problem).group_outputs >= 8; }

Strategy with_planner(PlanFunction plan, Strategy strategy, Splitting splitting) {
  strategy.op = "conv";
  strategy.plan = [plan, splitting](const Problem& generic, const Tiling& tiling, const DeviceInfo& device) -> Planned {
    const Conv problem(generic);
    if (!fits_coordinates(problem)) {
      return refuse("an axis or the weights have more than 2^29 elements");
    }
    const auto split = std::ranges::find(tiling.tunables, "split_waves", &Tunable::name);
    const bool splits = problem.pass == Pass::wgrad || splitting == Splitting::any_pass;
    if (!splits && tiling.name.empty() && split != tiling.tunables.end() && split->value != 1) {
      return refuse("only a weight gradient has a choice of splits");
    }
    Planner planner(generic, device);
    return plan(planner, tiling, device);
  };
  return strategy;
}

}  // namespace tiletune::conv
