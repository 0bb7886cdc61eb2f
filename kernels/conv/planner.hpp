#pragma once

#include <algorithm>

#include "catalogue/conv.hpp"
#include "kernels/conv/window.cuh"
#include "kernels/cost.hpp"
#include "kernels/strategy.hpp"

namespace tiletune::conv {

/// One of the three tensors of a Window.
enum class Role : uint8_t { source, weights, target };

struct Tensor {
  Address address;
  int64_t offset = 0;  ///< Elements from a 256-byte boundary.
  DType dtype = DType::f32;
};

/// How the parts of a weight gradient lie in the workspace, in floats. Groups may come in slabs of `members`.
struct Parts {
  int64_t count = 1;
  int64_t part = 0;
  int64_t slab = 0;
  int members = 1;
  int64_t member = 0;
  int64_t out = 0;
  int64_t tap = 0;
  int64_t in = 0;

  /// Gives a window's weights the strides of one part, which has a group to a slab.
  void describe(Window& window) const;
};

/// Builds a convolution's plan: rearranging before the main launches, and adding up parts after them.
class Planner {
 public:
  Planner(const Problem& generic, const DeviceInfo& device);

  const Conv problem;
  /// As the main launch will see it. An axis of extent one has a stride of zero.
  Window window{};

  [[nodiscard]] bool is_gradient() const { return problem.pass == Pass::wgrad; }
  [[nodiscard]] const Tensor& tensor(Role role) const { return tensors_.at(static_cast<size_t>(role)); }
  /// What the source is multiplied by.
  [[nodiscard]] Role second_factor() const { return is_gradient() ? Role::target : Role::weights; }
  /// What the main launch writes. For a weight gradient, that is its parts.
  [[nodiscard]] DType output_type() const { return is_gradient() ? DType::f32 : tensor(Role::target).dtype; }
  [[nodiscard]] Phase phase(int index) const;
  /// The extents of the largest phase's targets.
  [[nodiscard]] std::array<int, 3> phase_targets() const;
  [[nodiscard]] int64_t taps() const { return problem.taps(); }
  [[nodiscard]] double multiply_adds() const { return generic_.flops / 2; }
  /// The input elements in 16 bytes.
  [[nodiscard]] int line() const { return 16 / size_of(tensor(Role::source).dtype); }

  /// Whether channels come in lines of `width`, contiguous and on a GPU aligned, from the start of each `groups`th
  /// group.
  [[nodiscard]] bool has_lines(Role role, int width, int groups = 1) const;
  /// The same for lines that take one channel from each of `width` groups.
  [[nodiscard]] bool has_lines_across_groups(Role role, int width) const;
  /// Whether a 32-bit offset reaches all of it, and as far again into the padding.
  [[nodiscard]] bool is_small(Role role) const;
  /// Copies a tensor into the workspace, channels last, each group's padded with zeros to a multiple of `padding`.
  void to_channels_last(Role role, DType dtype, int line, int padding);
  /// Copies each factor whose channels do not come in 16-byte lines.
  void give_factors_lines();
  /// Copies the weights as f32 into [group, panel, tap, in, column]. Returns the stride of the panels.
  int64_t to_panels(int line, int lines);

  /// How many parts a product needs to give each multiprocessor `waves` of its tiles.
  [[nodiscard]] int64_t wanted_splits(int64_t tiles, int waves) const;
  Address reserve(int64_t bytes) { return plan_.reserve(bytes); }
  /// Makes room for the parts, which `finish` adds up into w.
  Address reserve_parts(const Parts& parts);

  /// Input, Output, bias, transposed, and c_lines for lines of `width`.
  [[nodiscard]] Config config(int width, int groups = 1) const;
  [[nodiscard]] Argument bias() const;
  /// The two factors, the bias, and the output.
  [[nodiscard]] std::vector<Argument> arguments(Argument job) const;

  /// `busy` is each multiprocessor's cycles, and `work` the padded multiply-adds.
  void add(Launch launch, double busy, double work, double share_of_bytes = 1);
  Planned finish(Arithmetic arithmetic, bool thorough);

 private:
  struct Extent {
    int64_t extent;
    int64_t from;
    int64_t to;
    int64_t lanes = 0;
  };

  /// A tensor's axes but its channels, from the outermost, each with a pointer to its stride in the window.
  [[nodiscard]] static std::array<std::pair<int64_t, Index*>, 5> axes_of(Window& window, Role role);
  [[nodiscard]] bool is_aligned(Window seen, Role role, int width) const;
  void add_move(const char* kernel, Config config, Address from, Address to, std::vector<Extent> axes, Extent along,
                int teams);

  const Problem& generic_;
  const DeviceInfo& device_;
  std::array<Tensor, 3> tensors_;
  std::optional<std::pair<Parts, Address>> parts_;
  bool too_large_to_move_ = false;
  Plan plan_;
};

/// The smallest piece that cuts `extent` into as few as `wanted` does.
inline int even_piece(int extent, int64_t wanted) {
  return static_cast<int>(ceil_div(extent, ceil_div(extent, std::max<int64_t>(wanted, 1))));
}

/// Whether there are several groups, each of one input channel.
bool is_depthwise(const Problem& problem);

/// Whether a product for each group is worth a cube's tile: not so in a depthwise layer, short of a large multiplier.
bool has_wide_groups(const Problem& problem);

using PlanFunction = Planned (*)(Planner&, const Tiling&, const DeviceInfo&);

enum class Splitting : uint8_t { wgrad_only, any_pass };

/// Completes a strategy with a plan that works on a Planner. A pass that does not split refuses a tiling that is not a
/// preset and whose `split_waves` is not 1.
Strategy with_planner(PlanFunction plan, Strategy strategy, Splitting splitting = Splitting::wgrad_only);

}  // namespace tiletune::conv
