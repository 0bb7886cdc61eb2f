#pragma once

#include <algorithm>

#include "catalogue/reduce.hpp"
#include "kernels/reduce/job.cuh"
#include "kernels/strategy.hpp"

namespace tiletune::reduce {

/// What a launch asks of the device, for the guess at its time.
struct Effort {
  double rounds = 1;  ///< Batches of loads that each unit waits for, one after another.
  double passes = 1;  ///< How many times the input's bytes move, counting what is wasted.
};

/// Builds a reduction's plan, a launch at a time.
class Planner {
 public:
  Planner(const Problem& generic, const DeviceInfo& device);

  const Reduce problem;
  Job job{};

  /// The elements in the device's widest access.
  [[nodiscard]] int full_line() const;
  /// The widest lines into which every row can be cut, or 1. On a GPU they are whole and aligned.
  [[nodiscard]] int line_along() const;
  /// The same for lines across neighbouring rows, and on across `stack` steps of them that adjoin.
  [[nodiscard]] int line_across(int stack) const;
  /// How many runs of `width` neighbours it takes to cover the rows.
  [[nodiscard]] int64_t lines_of_rows(int64_t width) const {
    return ceil_div(job.extents[0], width) * (job.rows / job.extents[0]);
  }
  [[nodiscard]] int row_axes() const { return row_axes_; }

  /// Cuts the rows until the device has `waves` cubes for each multiprocessor, into parts that are a multiple of
  /// `granule`. Zero leaves them whole. The parts of a row are parked together, unless `rows_together`.
  std::optional<Refusal> split(int64_t cubes, int waves, int64_t granule, bool rows_together);
  void reserve(int64_t bytes) { plan_.reserve(bytes); }

  /// Input, Output, has_values, indexed, term, combine, rank and rank_line.
  [[nodiscard]] Config config() const;
  /// Puts x, the outputs, the workspace and the job in front of the launch's own arguments.
  void add(Launch launch, const Effort& effort);
  /// Adds the launch that merges parts, if the rows were split.
  Plan finish(bool thorough);

 private:
  [[nodiscard]] int widest_line(int64_t extent, int64_t stride, int first_other_axis, int64_t other_stride) const;

  const Problem& generic_;
  const DeviceInfo& device_;
  int row_axes_ = 0;
  bool is_split_ = false;
  Plan plan_;
};

/// How many rows of this length one call on the CPU takes on, so that calling costs little.
inline int64_t rows_for_cpu_cube(int64_t length) { return std::clamp<int64_t>(16384 / length, 1, 1024); }

using PlanFunction = Planned (*)(Planner&, const Tiling&, const DeviceInfo&);

/// Completes a strategy for the functions that are top-k, or for those that are not.
Strategy for_functions(bool top_k, PlanFunction plan, Strategy strategy);

}  // namespace tiletune::reduce
