#pragma once

#include <array>

#include "catalogue/operation.hpp"
#include "catalogue/problem.hpp"

namespace tiletune {

Operation conv_operation();

enum class Pass : uint8_t { fwd, dgrad, wgrad };

/// A view of a conv problem, always with three spatial axes: missing ones come first, with extent 1.
/// Extents keep their forward meaning in the gradients.
struct Conv {
  struct Axis {
    int64_t input = 1;
    int64_t output = 1;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t before = 0;
    int64_t after = 0;
  };

  explicit Conv(const Problem& problem);

  [[nodiscard]] int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  [[nodiscard]] int64_t output_pixels() const { return batch * axes[0].output * axes[1].output * axes[2].output; }

  Pass pass;
  const Operand& x;
  const Operand& w;
  const Operand& y;
  const Operand* bias;
  int64_t batch;
  int64_t groups;
  int64_t group_inputs;   ///< Input channels in each group.
  int64_t group_outputs;  ///< Output channels in each group.
  int rank;
  std::array<Axis, 3> axes;
};

}  // namespace tiletune
