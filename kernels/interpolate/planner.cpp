#include "kernels/interpolate/planner.hpp"

#include <numeric>

namespace tiletune::interpolate {
namespace {

// Kernels count images, and the elements of a flattened row, in 32 bits with room to spare.
constexpr int64_t most_count = int64_t{1} << 30;
constexpr int64_t deepest_slice = 1 << 16;
constexpr int sector_bytes = 32;
constexpr int most_held_weights = 24;

Axis axis_of(const Interpolate& problem, int index) {
  const int64_t inputs = problem.x.shape[index];
  const int64_t outputs = problem.y.shape[index];
  Axis axis{.step = 2 * inputs,
            .start = problem.mode == InterpolateMode::nearest_exact ? inputs : inputs - outputs,
            .denominator = 2 * outputs,
            .inputs = static_cast<int>(inputs),
            .outputs = static_cast<int>(outputs)};
  if (problem.mode == InterpolateMode::nearest || problem.align_corners) {
    axis.start = 0;
  }
  if (problem.align_corners) {
    axis.step = inputs - 1;
    axis.denominator = std::max<int64_t>(outputs - 1, 1);
  }
  return axis;
}

/// An axis of extent 1 gets the stride that suits lines best.
Strides strides_for(const Operand& operand, int64_t depth) {
  const auto stride = [&](int axis, int64_t if_single) {
    return operand.shape[axis] == 1 ? if_single : operand.strides[axis];
  };
  return {.batch = stride(0, 0),
          .slice = depth == operand.shape[3] ? 0 : depth * operand.strides[3],
          .row = stride(1, 0),
          .column = stride(2, depth),
          .channel = depth == 1 ? 1 : operand.strides[3]};
}

/// The largest multiple of `granule` up to `most` that divides `count`, or 0.
int64_t largest_divisor(int64_t count, int64_t most, int64_t granule) {
  int64_t divisor = std::min(count, most) / granule * granule;
  while (divisor > 0 && count % divisor != 0) {
    divisor -= granule;
  }
  return divisor;
}

/// The size of even parts, none larger than `most`.
int64_t even_part(int64_t extent, int64_t most) { return ceil_div(extent, ceil_div(extent, most)); }

}  // namespace

Planner::Planner(const Problem& generic, const DeviceInfo& device)
    : problem(generic),
      device(device),
      job{.down = axis_of(problem, 1), .across = axis_of(problem, 2), .team = 1},
      channels_are_inner_(problem.target.shape[2] == 1 ? problem.target.strides[3] == 1
                                                       : problem.target.strides[3] < problem.target.strides[2]) {}

void Planner::slice(int64_t wanted, int64_t most) {
  const int64_t sector = sector_bytes / size_of(problem.source.dtype);
  most = std::min({most, deepest_slice, most_count / std::max(job.across.inputs, job.across.outputs)});
  most = channels_are_inner_ ? std::max<int64_t>(most, 1) : 1;
  int64_t depth = largest_divisor(problem.channels, std::min(wanted, most), sector);
  depth = depth > 0 ? depth : largest_divisor(problem.channels, most, 1);
  job.depth = static_cast<int>(depth);
  job.slices = static_cast<int>(problem.channels / depth);
  job.source = strides_for(problem.source, depth);
  job.target = strides_for(problem.target, depth);
  job.images.extent = static_cast<int>(problem.batch * job.slices);
  job.rows.extent = static_cast<int>(problem.target.shape[1]);
  job.elements.extent = static_cast<int>(problem.target.shape[2] * depth);
}

void Planner::cut(int64_t images, int64_t rows, int64_t elements) {
  job.images.size = static_cast<int>(even_part(job.images.extent, images));
  job.rows.size = static_cast<int>(even_part(job.rows.extent, rows));
  job.elements.size = static_cast<int>(std::min<int64_t>(job.elements.extent, elements));
  for (Cut* one : {&job.images, &job.rows, &job.elements}) {
    one->count = static_cast<int>(ceil_div(int64_t{one->extent}, one->size));
  }
  job.interleaved = channels_are_inner_ && job.slices % job.images.size == 0 ? job.slices / job.images.size : 1;
  const auto room = [&](const Axis& axis, int64_t targets) {
    return BandRoom{.targets = static_cast<int>(targets),
                    .reach = problem.is_gradient ? static_cast<int>(sources_for(axis, 1)) : problem.taps()};
  };
  job.row_room = room(job.down, job.rows.size);
  job.column_room = room(job.across, columns_in(job.elements.size));
}

void Planner::cut_into_teams(int units, int rows, int line) {
  const int64_t lines = job.elements.extent / line;
  const int64_t team = lines <= units ? lines : std::min<int64_t>(round_up(even_part(lines, units), 8), units);
  job.team = static_cast<int>(team);
  cut(units / team, rows, team * line);
}

int64_t Planner::advance(const Axis& axis, int64_t targets) const {
  if (!problem.is_gradient) {
    return std::min<int64_t>(ceil_div(targets * axis.step, axis.denominator), axis.inputs);
  }
  return axis.step == 0 ? axis.outputs
                        : std::min<int64_t>(ceil_div(targets * axis.denominator, axis.step), axis.outputs);
}

int64_t Planner::sources_for(const Axis& axis, int64_t targets) const {
  return problem.is_gradient ? advance(axis, targets - 1 + problem.taps())
                             : std::min<int64_t>(advance(axis, targets - 1) + problem.taps(), axis.inputs);
}

int64_t Planner::columns_in(int64_t elements) const {
  const int64_t latest_start = job.depth - std::gcd<int64_t>(elements, job.depth);
  return std::min<int64_t>(ceil_div(latest_start + elements, job.depth), problem.target.shape[2]);
}

const Strides& Planner::strides_of(const Operand& operand) const { return operand.written ? job.target : job.source; }

bool Planner::is_contiguous(const Operand& operand) const {
  return strides_of(operand).channel == 1 && strides_of(operand).column == job.depth;
}

int64_t Planner::common_alignment(const Operand& operand, int most) const {
  const Strides& strides = strides_of(operand);
  return std::gcd(std::gcd(std::gcd(most, operand.offset), strides.batch), std::gcd(strides.slice, strides.row));
}

int Planner::flattened_line(const Operand& operand, int most) const {
  return is_contiguous(operand)
             ? static_cast<int>(std::gcd(common_alignment(operand, most), operand.shape[2] * job.depth))
             : pixel_line(operand, most);
}

int Planner::pixel_line(const Operand& operand, int most) const {
  const Strides& strides = strides_of(operand);
  return strides.channel == 1
             ? static_cast<int>(std::gcd(common_alignment(operand, most), std::gcd(strides.column, job.depth)))
             : 1;
}

Config Planner::config() const {
  return Config()
      .type("Source", problem.source.dtype)
      .type("Target", problem.target.dtype)
      .number("depth", job.depth)
      .number("taps", problem.taps())
      .flag("gradient", problem.is_gradient);
}

Plan Planner::finish(Kernel kernel, int64_t scratch_bytes) const {
  const int64_t cubes = int64_t{job.images.count} * job.rows.count * job.elements.count;
  const int64_t units = device.is_gpu() ? round_up(int64_t{job.team} * job.images.size, plane_size) : 1;
  const auto elements = static_cast<double>(problem.x.elements() + problem.y.elements());
  return {.launches = {{.kernel = std::move(kernel),
                        .cubes = along_x(cubes),
                        .units = along_x(units),
                        .shared_bytes = job.band_bytes() + scratch_bytes,
                        .arguments = {Address{.buffer = 0}, Address{.buffer = 1}, by_value(job)}}},
          .work = (static_cast<double>(cubes * units) * (100 + (10.0 * job.rows.size))) +
                  (elements * problem.taps() * (problem.taps() + 2)),
          .thorough = job.rows.count > 1 && job.rows.extent % 2 == 1 && problem.target.shape[2] > 16};
}

Gathering::Gathering(const Planner& planner, int most, int widest_piece, const Strides& strides)
    : source(strides),
      far(((planner.problem.source.shape[1] - 1) * strides.row) +
              ((planner.problem.source.shape[2] - 1) * strides.column) + ((planner.job.depth - 1) * strides.channel) >
          INT32_MAX) {
  const int64_t reach = planner.sources_for(planner.job.across, 1);
  held = reach <= most_held_weights ? static_cast<int>(reach) : 0;
  line = planner.flattened_line(planner.problem.target, most);
  piece = std::min(line, widest_piece);
  while (loads() > most_held_weights) {
    line /= 2;
  }
}

Gathering Gathering::from_source(const Planner& planner, int bytes) {
  const Interpolate& problem = planner.problem;
  const int most = bytes / std::max(size_of(problem.source.dtype), size_of(problem.target.dtype));
  return {planner, most, planner.pixel_line(problem.source, most), planner.job.source};
}

Config Gathering::config() const {
  return Config()
      .number("line", line)
      .number("piece", piece)
      .number("column_stride", source.column)
      .number("channel_stride", source.channel)
      .flag("far", far)
      .number("held", held);
}

Strategy planned_by(PlanFunction plan, Strategy strategy) {
  strategy.op = "interpolate";
  strategy.plan = [plan](const Problem& problem, const Tiling& tiling, const DeviceInfo& device) -> Planned {
    Planner planner(problem, device);
    if (planner.problem.batch * planner.problem.channels > most_count) {
      return refuse("takes up to 2^30 channels in all the batch");
    }
    return plan(planner, tiling);
  };
  return strategy;
}

}  // namespace tiletune::interpolate
