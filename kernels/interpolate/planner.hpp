#pragma once

#include "catalogue/interpolate.hpp"
#include "kernels/interpolate/job.cuh"
#include "kernels/strategy.hpp"

namespace tiletune::interpolate {

/// Builds an interpolation's plan: first `slice`, then `cut`, then `finish`.
class Planner {
 public:
  Planner(const Problem& generic, const DeviceInfo& device);

  const Interpolate problem;
  const DeviceInfo& device;
  Job job{};

  /// Slices the channels to a depth of up to `wanted`, or of up to `most` where no such slice is of any use.
  void slice(int64_t wanted, int64_t most = INT32_MAX);
  /// Gives each cube this much of the target.
  void cut(int64_t images, int64_t rows, int64_t elements);
  /// The same on a GPU, where a team of up to `units` takes up to that many lines, and small teams share a cube.
  void cut_into_teams(int units, int rows, int line);

  /// How far the first source can move in so many targets.
  [[nodiscard]] int64_t advance(const Axis& axis, int64_t targets) const;
  /// The most sources that so many neighbouring targets can have.
  [[nodiscard]] int64_t sources_for(const Axis& axis, int64_t targets) const;
  /// The most columns that a run of elements can touch, if it starts at a multiple of its length.
  [[nodiscard]] int64_t columns_in(int64_t elements) const;

  /// Whether a flattened row is one run of memory.
  [[nodiscard]] bool is_contiguous(const Operand& operand) const;
  /// The widest aligned lines, up to `most`, into which flattened rows can be cut.
  [[nodiscard]] int flattened_line(const Operand& operand, int most) const;
  /// The same for lines that stay within a pixel.
  [[nodiscard]] int pixel_line(const Operand& operand, int most) const;

  /// Source, Target, depth, taps and gradient.
  [[nodiscard]] Config config() const;
  /// `scratch_bytes` of shared memory follow the bands.
  [[nodiscard]] Plan finish(Kernel kernel, int64_t scratch_bytes = 0) const;

 private:
  [[nodiscard]] const Strides& strides_of(const Operand& operand) const;
  [[nodiscard]] int64_t common_alignment(const Operand& operand, int most) const;

  bool channels_are_inner_;
};

/// How the units of a GPU kernel gather a line: see `Gather`.
struct Gathering {
  /// Takes lines of up to `most` elements, in pieces of up to `widest_piece`, as far as their weights fit in registers.
  Gathering(const Planner& planner, int most, int widest_piece, const Strides& strides);
  /// From the source itself, with up to `bytes` in each access.
  static Gathering from_source(const Planner& planner, int bytes);

  [[nodiscard]] int loads() const { return line / piece * std::max(held, 1); }
  [[nodiscard]] Config config() const;

  Strides source;
  bool far;  ///< Whether offsets within an image need 64 bits.
  int line;
  int piece;
  int held;
};

using PlanFunction = Planned (*)(Planner&, const Tiling&);

/// Completes a strategy.
Strategy planned_by(PlanFunction plan, Strategy strategy);

}  // namespace tiletune::interpolate
