#include "tuner/other_ties.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/measure/judge.cuh"

namespace tiletune {

bool selects_equal_values(const OutputCheck& check, const Problem& problem, const std::byte* source, int axis) {
  const Operand& input = problem.operands.front();
  const auto* stored = reinterpret_cast<const u32*>(check.stored);
  for (int64_t at = 0; at < check.image.size / 4; ++at) {
    if (check.magnitudes[at] == measure::gap ? !measure::is_poison(stored[at]) : stored[at] >= input.shape[axis]) {
      return false;
    }
  }
  const auto value_at = [&](int64_t position) {
    return with_storage(
        input.dtype, [&]<class Stored>(Stored) { return as_float(reinterpret_cast<const Stored*>(source)[position]); });
  };

  // The first element of each row, in the input and in the output.
  Operand input_rows = input;
  Operand output_rows = check.operand;
  input_rows.shape[axis] = output_rows.shape[axis] = 1;
  std::vector<u32> picked(check.operand.shape[axis]);
  for (int64_t row = 0, rows = output_rows.elements(); row < rows; ++row) {
    for (size_t rank = 0; rank < picked.size(); ++rank) {
      const int64_t at = (check.image.first / 4) + output_rows.position(row) + (rank * check.operand.strides[axis]);
      picked[rank] = stored[at];
      const float actual = value_at(input_rows.position(row) + (stored[at] * input.strides[axis]));
      const float expected = value_at(input_rows.position(row) + (bits_of(check.expected[at]) * input.strides[axis]));
      if (actual != expected && !(std::isnan(actual) && std::isnan(expected))) {
        return false;
      }
    }
    std::ranges::sort(picked);
    if (std::ranges::adjacent_find(picked) != picked.end()) {
      return false;
    }
  }
  return true;
}

}  // namespace tiletune
