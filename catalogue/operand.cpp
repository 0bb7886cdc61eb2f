#include "catalogue/operand.hpp"

#include <algorithm>
#include <numeric>

namespace tiletune {

int64_t Operand::elements() const { return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()); }

int64_t Operand::span() const { return position(elements() - 1) + 1; }

bool Operand::may_overlap() const {
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t axis) { return strides[axis]; });
  int64_t reach = 0;
  for (const size_t axis : order) {
    if (shape[axis] > 1 && strides[axis] <= reach) {
      return true;
    }
    reach += (shape[axis] - 1) * strides[axis];
  }
  return false;
}

Extents Operand::coordinates(int64_t index) const {
  Extents result(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    result[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return result;
}

int64_t Operand::position(int64_t index) const {
  int64_t result = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    result += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return result;
}

}  // namespace tiletune
