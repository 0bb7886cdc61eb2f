#include "kernels/reduce/planner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cost.hpp"

namespace tiletune::reduce {
namespace {

using Function = ReduceFunction;

// Rough figures, which only rank candidates.
constexpr double gpu_round_cycles = 700;
constexpr double cpu_round_cycles = 8;
constexpr double resident_units = 1536;

constexpr int merge_units = 256;

Term term_of(const Reduce& problem) {
  if (problem.seeks_smallest()) {
    return Term::negated;
  }
  switch (problem.function) {
    case Function::max_abs:
      return Term::magnitude;
    case Function::any:
      return Term::is_not_zero;
    case Function::all:
      return Term::is_zero;
    default:
      return Term::itself;
  }
}

Combine combine_of(const Reduce& problem) {
  if (problem.function == Function::prod) {
    return Combine::product;
  }
  return problem.is_one_of({Function::sum, Function::mean}) ? Combine::sum : Combine::largest;
}

Place strides_of(const Reduce& problem, size_t axis) {
  const auto stride = [&](const Operand* operand) { return operand != nullptr ? operand->strides[axis] : 0; };
  return {.x = stride(&problem.x), .values = stride(problem.values), .indices = stride(problem.indices)};
}

}  // namespace

Planner::Planner(const Problem& generic, const DeviceInfo& device)
    : problem(generic), generic_(generic), device_(device) {
  job = {.rows = problem.rows,
         .length = problem.length,
         .k = problem.k,
         .divisor = problem.function == Function::mean ? problem.length : 1,
         .parts = 1,
         .part_length = problem.length,
         .along = strides_of(problem, problem.axis)};
  job.along.x = problem.length == 1 ? 1 : job.along.x;
  std::ranges::fill(job.extents, 1);

  std::vector<size_t> axes(problem.x.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::erase_if(axes, [&](size_t axis) { return axis == problem.axis || problem.x.shape[axis] == 1; });
  std::ranges::stable_sort(axes, {}, [&](size_t axis) { return problem.x.strides[axis]; });
  for (const size_t axis : axes) {
    const Place strides = strides_of(problem, axis);
    const Place next = row_axes_ > 0 ? Place{}.moved(job.strides[row_axes_ - 1], job.extents[row_axes_ - 1]) : Place{};
    if (row_axes_ == 0 || next.x != strides.x || next.values != strides.values || next.indices != strides.indices) {
      job.strides[row_axes_++] = strides;
    }
    job.extents[row_axes_ - 1] *= problem.x.shape[axis];
  }
}

int Planner::full_line() const { return device_.vector_bytes / (device_.is_gpu() ? size_of(problem.x.dtype) : 4); }

int Planner::widest_line(int64_t extent, int64_t stride, int first_other_axis, int64_t other_stride) const {
  if (stride != 1 || !device_.is_gpu()) {
    return stride == 1 ? full_line() : 1;
  }
  int64_t line = std::gcd(std::gcd<int64_t>(full_line(), extent), std::gcd(problem.x.offset, other_stride));
  for (int axis = first_other_axis; axis < row_axes_; ++axis) {
    line = std::gcd<int64_t>(line, job.strides[axis].x);
  }
  return static_cast<int>(line);
}

int Planner::line_along() const { return widest_line(job.length, job.along.x, 0, 0); }

int Planner::line_across(int stack) const {
  return widest_line(job.extents[0] * stack, job.strides[0].x, 1, job.length > 1 ? job.along.x * stack : 0);
}

std::optional<Refusal> Planner::split(int64_t cubes, int waves, int64_t granule, bool rows_together) {
  if (waves == 0) {
    return std::nullopt;
  }
  const int64_t wanted = std::max<int64_t>(int64_t{waves} * device_.multiprocessors / cubes, 1);
  job.part_length = round_up(ceil_div(job.length, wanted), granule);
  job.parts = ceil_div(job.length, job.part_length);
  if (job.parts == 1) {
    return refuse("nothing to gain from splitting: {}",
                  wanted == 1 ? "the rows fill the device" : "the rows are too short");
  }
  job.parked_row_stride = rows_together ? 1 : job.parts;
  job.parked_part_stride = rows_together ? job.rows : 1;
  reserve(job.rows * job.parts * (problem.indices != nullptr ? 8 : 4));
  is_split_ = true;
  return std::nullopt;
}

Config Planner::config() const {
  return Config()
      .type("Input", problem.x.dtype)
      .type("Output", problem.values != nullptr ? problem.values->dtype : DType::f32)
      .flag("has_values", problem.values != nullptr)
      .flag("indexed", problem.indices != nullptr)
      .number("term", static_cast<int>(term_of(problem)))
      .number("combine", static_cast<int>(combine_of(problem)))
      .number("rank_line", device_.is_gpu() ? 1 : device_.vector_bytes / 8)
      .number("rank", row_axes_ <= 2 ? std::max(row_axes_, 1) : most_row_axes);
}

void Planner::add(Launch launch, const Effort& effort) {
  const auto address = [&](const Operand* operand) {
    return operand != nullptr ? Address{.buffer = generic_.operand_index(operand->name)} : null_pointer();
  };
  launch.arguments.insert(launch.arguments.begin(), {address(&problem.x), address(problem.values),
                                                     address(problem.indices), Address{}, by_value(job)});
  const auto cubes = static_cast<double>(launch.cubes[0]);
  const auto units = static_cast<double>(launch.units[0]);
  const double turns =
      std::ceil(cubes / device_.multiprocessors / (device_.is_gpu() ? std::min(resident_units / units, 32.0) : 1));
  const double waiting = turns * effort.rounds * (device_.is_gpu() ? gpu_round_cycles : cpu_round_cycles * units);
  plan_.cycles = plan_.cycles.value_or(0) + cost::of_launch(waiting, effort.passes * generic_.bytes(), device_);
  plan_.work += cubes * units * (30 + (10 * effort.rounds));
  plan_.launches.push_back(std::move(launch));
}

Plan Planner::finish(bool thorough) {
  if (is_split_) {
    const int team = !device_.is_gpu() || job.parts <= 8 ? 1 : (job.parts < merge_units ? plane_size : merge_units);
    add({.kernel = config().number("team", team).instance("reduce/rows.cuh", "reduce::merge_parts"),
         .cubes = along_x(ceil_div(job.rows, merge_units / team)),
         .units = along_x(merge_units),
         .shared_bytes = int64_t{merge_units} / plane_size * 8},
        {.rounds = static_cast<double>(ceil_div(job.parts, 4 * team)), .passes = 0});
  }
  plan_.work += generic_.flops;
  plan_.thorough = thorough;
  return std::move(plan_);
}

Strategy for_functions(bool top_k, PlanFunction plan, Strategy strategy) {
  strategy.op = "reduce";
  strategy.applies_to = [top_k](const Problem& problem) { return Reduce(problem).is_top_k() == top_k; };
  strategy.plan = [plan](const Problem& problem, const Tiling& tiling, const DeviceInfo& device) -> Planned {
    Planner planner(problem, device);
    if (planner.problem.is_top_k() && (planner.job.length > UINT32_MAX || planner.job.k > INT32_MAX)) {
      return refuse("top-k takes rows of up to 2^32 - 1 elements, and k below 2^31");
    }
    return plan(planner, tiling, device);
  };
  return strategy;
}

}  // namespace tiletune::reduce
