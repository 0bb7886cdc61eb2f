#pragma once

#include <algorithm>
#include <optional>

#include "kernels/cost.hpp"
#include "kernels/matmul/shape.cuh"
#include "kernels/strategy.hpp"

namespace tiletune::matmul {

/// A batch of matrices in an operand or in the workspace. An axis of extent one has a stride of zero.
struct Matrix {
  Address address;
  int64_t offset = 0;  ///< Elements from a 256-byte boundary.
  DType dtype = DType::f32;
  int64_t rows = 0;
  int64_t columns = 0;
  Strides strides{};

  [[nodiscard]] Matrix transposed() const;
  /// The elements in 16 bytes.
  [[nodiscard]] int line() const { return 16 / size_of(dtype); }
};

/// The axis that a line runs along. For a factor, `columns` is the depth.
enum class Along : uint8_t { rows, columns };

/// What one cube computes in one step, for splitting and for the guess at its time.
struct TileShape {
  int rows = 1;
  int columns = 1;
  int depth = 1;
  int stages = 1;
  double multiply_adds_per_cycle = 1;
  /// The least that is computed at a ragged edge.
  int leaf_rows = rows;
  int leaf_columns = columns;

  /// How long a multiprocessor takes over one tile, or over the part of it that is computed.
  [[nodiscard]] double cycles(double used_rows, double used_columns, double whole_depth, DType input,
                              DType output) const {
    return std::max(used_rows * used_columns * whole_depth / multiply_adds_per_cycle,
                    (used_rows + used_columns) * whole_depth * size_of(input) / cost::cache_bytes_per_cycle) +
           (used_rows * used_columns * size_of(output) / cost::cache_bytes_per_cycle);
  }
};

/// Builds a plan around one main launch: repacking before it, and adding up the parts of a split depth after it.
/// The members describe the product as that launch will see it.
class Planner {
 public:
  Planner(const Problem& problem, const DeviceInfo& device);

  Matrix a;  ///< [m, k]
  Matrix b;  ///< [n, k]
  Matrix c;
  std::optional<Matrix> bias;
  int64_t batch;

  [[nodiscard]] int64_t m() const { return a.rows; }
  [[nodiscard]] int64_t n() const { return b.rows; }
  [[nodiscard]] int64_t k() const { return a.columns; }

  /// Computes cᵀ = bᵀ · aᵀ instead.
  void transpose();

  /// Whether lines of `width` elements are contiguous and, on a GPU, aligned.
  [[nodiscard]] bool has_lines(const Matrix& matrix, Along along, int width) const;
  /// The axis of a factor with 16-byte lines, or failing that the one with the shorter steps.
  [[nodiscard]] Along major(const Matrix& factor) const;
  /// Copies a factor into the workspace, where it has 16-byte lines along this axis.
  void repack(Matrix& factor, Along along);

  /// Cuts the depth into parts until the device has `waves` tiles for each multiprocessor. Zero leaves it whole.
  std::optional<Refusal> split(const TileShape& tile, int waves);

  [[nodiscard]] Shape shape() const;
  /// Input, Output, bias, and c_lines and bias_lines for lines of `width`.
  [[nodiscard]] Config config(int width) const;
  void use_tensor_cores() { plan_.arithmetic = Arithmetic::tensor_core; }

  /// Puts a, b, bias, c and the shape in front of the launch's own arguments.
  Plan finish(const TileShape& tile, Launch launch);

 private:
  /// Where the parts of a split depth are to be added up.
  struct Destination {
    Matrix c;
    std::optional<Matrix> bias;
  };

  [[nodiscard]] std::vector<Argument> arguments() const;

  void add_helper(Launch launch, double bytes);
  void add_combine(const Destination& destination);

  const DeviceInfo& device_;
  double problem_bytes_;
  int64_t splits_ = 1;
  int64_t split_depth_;
  int64_t c_split_ = 0;
  std::optional<Destination> destination_;
  Plan plan_;
};

using PlanFunction = Planned (*)(Planner&, const Tiling&, const DeviceInfo&);

/// Makes a strategy's `plan` of a function that works on a Planner.
decltype(Strategy::plan) with_planner(PlanFunction plan);

}  // namespace tiletune::matmul
