#include "kernels/matmul/planner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "catalogue/matmul.hpp"
#include "kernels/matmul/combine.cuh"
#include "kernels/matmul/repack.cuh"

namespace tiletune::matmul {
namespace {

// Kernels hold coordinates in an int, and may step a tile past the edge.
constexpr int64_t longest_axis = INT32_MAX - (1 << 16);
constexpr int64_t shallowest_split = 64;

/// As ragged as tiles of this size can be.
bool is_ragged(int64_t extent, int size) { return size == 1 || extent % size != 0; }

Matrix matrix_of(const Problem& problem, const Operand& operand) {
  const auto stride = [&](size_t axis) { return operand.shape[axis] == 1 ? 0 : operand.strides[axis]; };
  Matrix matrix{
      .address = {.buffer = problem.operand_index(operand.name)}, .offset = operand.offset, .dtype = operand.dtype};
  if (operand.shape.size() == 1) {
    matrix.strides.column = stride(0);
  } else {
    matrix.rows = operand.shape[1];
    matrix.columns = operand.shape[2];
    matrix.strides = {.batch = stride(0), .row = stride(1), .column = stride(2)};
  }
  return matrix;
}

}  // namespace

Matrix Matrix::transposed() const {
  Matrix result = *this;
  std::swap(result.rows, result.columns);
  std::swap(result.strides.row, result.strides.column);
  return result;
}

Planner::Planner(const Problem& problem, const DeviceInfo& device)
    : a(matrix_of(problem, Matmul(problem).a)),
      b(matrix_of(problem, Matmul(problem).b).transposed()),
      c(matrix_of(problem, Matmul(problem).c)),
      batch(Matmul(problem).batch),
      device_(device),
      problem_bytes_(problem.bytes()),
      split_depth_(k()) {
  if (const Operand* given = Matmul(problem).bias) {
    bias = matrix_of(problem, *given);
  }
  // A batch that shares its b, and whose rows follow on from each other, is one tall product.
  const auto stacks = [&](const Matrix& matrix) {
    return m() == 1 || matrix.strides.batch == m() * matrix.strides.row;
  };
  if (batch > 1 && b.strides.batch == 0 && stacks(a) && stacks(c) && batch * m() <= longest_axis) {
    for (Matrix* matrix : {&a, &c}) {
      matrix->strides.row = matrix->strides.batch / matrix->rows;
      matrix->strides.batch = 0;
      matrix->rows *= batch;
    }
    batch = 1;
  }
  // Kernels write lines along n.
  if (c.strides.row == 1 && c.strides.column > 1) {
    transpose();
  }
}

void Planner::transpose() {
  std::swap(a, b);
  c = c.transposed();
  if (bias) {
    bias = bias->transposed();
  }
}

bool Planner::has_lines(const Matrix& matrix, Along along, int width) const {
  const Matrix lined = along == Along::columns ? matrix : matrix.transposed();
  const int aligned = device_.is_gpu() ? std::min(width, matrix.line()) : 1;
  return (lined.strides.column == 1 || lined.columns == 1) && lined.offset % aligned == 0 &&
         lined.strides.row % aligned == 0 && lined.strides.batch % aligned == 0;
}

Along Planner::major(const Matrix& factor) const {
  for (const Along along : {Along::columns, Along::rows}) {
    if (has_lines(factor, along, factor.line()) && (along == Along::columns ? factor.columns : factor.rows) > 1) {
      return along;
    }
  }
  const bool rows_are_closer = factor.strides.row != 0 && factor.strides.row < factor.strides.column;
  return rows_are_closer || factor.columns == 1 ? Along::rows : Along::columns;
}

void Planner::repack(Matrix& factor, Along along) {
  const Matrix from = along == Along::columns ? factor : factor.transposed();
  const int64_t batches = from.strides.batch == 0 ? 1 : batch;
  const int element = size_of(from.dtype);
  // Rows that start on a cache line load faster, if they are long enough to afford the padding.
  const int64_t pitch = round_up(from.columns, (from.columns * element > 512 ? 128 : repack_bytes) / element);
  const int64_t bytes = batches * from.rows * pitch * element;
  Matrix to = from;
  to.address = plan_.reserve(bytes);
  to.offset = 0;
  to.strides = {.batch = batches == 1 ? 0 : from.rows * pitch, .row = from.rows == 1 ? 0 : pitch, .column = 1};

  const Repack job{
      .from = from.strides, .batches = batches, .rows = from.rows, .columns = from.columns, .pitch = pitch};
  const bool across = major(from) == Along::rows;
  add_helper(
      {.kernel =
           Config().type("Input", from.dtype).flag("across", across).instance("matmul/repack.cuh", "matmul::repack"),
       .cubes = along_x(ceil_div(bytes / repack_bytes, repack_units)),
       .units = along_x(repack_units),
       .arguments = {from.address, to.address, by_value(job)}},
      2 * static_cast<double>(bytes));
  factor = along == Along::columns ? to : to.transposed();
}

std::optional<Refusal> Planner::split(const TileShape& tile, int waves) {
  if (waves == 0) {
    return std::nullopt;
  }
  const int64_t tiles = tile_count(shape(), tile.rows, tile.columns);
  const int64_t wanted = std::max<int64_t>(int64_t{waves} * device_.multiprocessors / tiles, 1);
  const int64_t shallowest = std::max<int64_t>(shallowest_split, int64_t{2} * tile.depth);
  split_depth_ = round_up(std::max(ceil_div(k(), wanted), shallowest), tile.depth);
  splits_ = ceil_div(k(), split_depth_);
  if (splits_ == 1) {
    return refuse("nothing to gain from splitting k: {}",
                  wanted == 1 ? "the tiles fill the device" : "it is too short");
  }
  destination_ = {.c = c, .bias = std::exchange(bias, std::nullopt)};
  const int64_t pitch = round_up(n(), combine_line);
  c_split_ = m() * pitch;
  c = {.address = plan_.reserve(batch * splits_ * c_split_ * 4),
       .rows = m(),
       .columns = n(),
       .strides = {.batch = splits_ * c_split_, .row = pitch, .column = 1}};
  return std::nullopt;
}

Shape Planner::shape() const {
  return {.batch = static_cast<int>(batch),
          .m = static_cast<int>(m()),
          .n = static_cast<int>(n()),
          .k = static_cast<int>(k()),
          .splits = static_cast<int>(splits_),
          .split_depth = static_cast<int>(split_depth_),
          .c_split = c_split_,
          .a = a.strides,
          .b = b.strides,
          .c = c.strides,
          .bias = bias ? bias->strides : Strides{}};
}

Config Planner::config(int width) const {
  return Config()
      .type("Input", a.dtype)
      .type("Output", c.dtype)
      .flag("bias", bias.has_value())
      .flag("bias_lines", bias && has_lines(*bias, Along::columns, width))
      .flag("c_lines", has_lines(c, Along::columns, width));
}

std::vector<Argument> Planner::arguments() const {
  return {a.address, b.address, bias ? bias->address : null_pointer(), c.address, by_value(shape())};
}

void Planner::add_helper(Launch launch, double bytes) {
  plan_.launches.push_back(std::move(launch));
  plan_.cycles = plan_.cycles.value_or(0) + cost::of_launch(0, bytes, device_);
  plan_.work += bytes;
}

void Planner::add_combine(const Destination& destination) {
  const Matrix parts = std::exchange(c, destination.c);
  bias = destination.bias;
  const Index lines = batch * c_split_ / combine_line;
  // With few outputs and many parts, several units share the parts of each line.
  const int teams = device_.is_gpu() && splits_ >= 16 && lines < 1024 * int64_t{device_.multiprocessors} ? 8 : 1;
  add_helper({.kernel = config(combine_line).number("teams", teams).instance("matmul/combine.cuh", "matmul::combine"),
              .cubes = along_x(ceil_div(lines, combine_units / teams)),
              .units = along_x(combine_units),
              .shared_bytes = int64_t{combine_units} * combine_line * 4,
              .arguments = {parts.address, bias ? bias->address : null_pointer(), c.address, by_value(shape())}},
             static_cast<double>(batch * splits_ * c_split_ * 4));
}

Plan Planner::finish(const TileShape& tile, Launch launch) {
  const std::vector<Argument> common = arguments();
  launch.arguments.insert(launch.arguments.begin(), common.begin(), common.end());
  plan_.launches.push_back(std::move(launch));

  const auto padded = [](int64_t extent, int size) { return static_cast<double>(round_up(extent, size)); };
  const double rows = std::min<double>(tile.rows, padded(m(), tile.leaf_rows));
  const double columns = std::min<double>(tile.columns, padded(n(), tile.leaf_columns));
  const double depth = padded(split_depth_, tile.depth);
  const double tile_cycles = tile.cycles(rows, columns, depth, a.dtype, c.dtype);
  const auto turns =
      static_cast<double>(ceil_div(tile_count(shape(), tile.rows, tile.columns), device_.multiprocessors));
  plan_.cycles = plan_.cycles.value_or(0) + cost::of_launch(turns * tile_cycles, problem_bytes_, device_);
  plan_.work +=
      static_cast<double>(batch * splits_) * padded(m(), tile.leaf_rows) * padded(n(), tile.leaf_columns) * depth;
  plan_.thorough = (m() > tile.rows || n() > tile.columns || splits_ > 1) && is_ragged(m(), tile.rows) &&
                   is_ragged(n(), tile.columns) && is_ragged(k(), tile.depth) &&
                   (splits_ > 1 || k() > int64_t{tile.depth} * tile.stages);
  if (destination_) {
    add_combine(*destination_);
  }
  return std::move(plan_);
}

decltype(Strategy::plan) with_planner(PlanFunction plan) {
  return [plan](const Problem& problem, const Tiling& tiling, const DeviceInfo& device) -> Planned {
    Planner planner(problem, device);
    if (std::max({planner.batch, planner.m(), planner.n(), planner.k()}) > longest_axis) {
      return refuse("an extent is above {}", longest_axis);
    }
    return plan(planner, tiling, device);
  };
}

}  // namespace tiletune::matmul
