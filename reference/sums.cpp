#include "reference/sums.hpp"

#include <cmath>

namespace tiletune::reference {

Tensor small_integers(const Operand& operand, uint32_t most, Dice dice) {
  return generate(operand.elements(), [=](int64_t index) { return small_integer(dice.at(index), most); });
}

Tensor uniform_reals(const Operand& operand, Dice dice) {
  return generate(operand.elements(),
                  [dice, type = operand.dtype](int64_t index) { return uniform_real(dice.at(index), type); });
}

Allowance sum_allowance(int64_t terms, DType input, bool exact) {
  constexpr float fma = 16;
  const float root = std::sqrt(static_cast<float>(terms));
  // Tensor cores truncate, so their error grows with the length of the sum.
  const float tensor_core = fma + (root / 8);
  // An algorithm that rounds to the input type on the way makes independent errors, which add up as √terms,
  // while the magnitude grows as the terms do.
  const float input_rounding = std::ldexp(1.0F, 24 - precision_of(input));
  const float approximate = (4 * tensor_core) + (8 * input_rounding / root);
  return {.fma = exact ? 0 : fma, .tensor_core = exact ? 0 : tensor_core, .approximate = approximate};
}

}  // namespace tiletune::reference
