#include "reference/sums.hpp"

#include <cmath>

namespace tiletune::reference {

uint32_t largest_exact_factor(int64_t terms, DType output) {
  if (terms > (int64_t{1} << 21)) {
    return 1;
  }
  return terms <= 16 || (terms <= 4096 && output == DType::f32) ? 5 : 2;
}

std::vector<Tensor> dense_inputs(const Problem& problem, const InputKind& kind, uint32_t largest, Dice dice) {
  std::vector<Tensor> tensors;
  for (const Operand& operand : problem.operands) {
    const Dice own = dice.fork(tensors.size());
    const auto integer = [=](int64_t index) { return small_integer(own.at(index), largest); };
    const auto real = [=, type = operand.dtype](int64_t index) { return uniform_real(own.at(index), type); };
    if (!operand.written) {
      tensors.push_back(kind.name == "exact" ? generate(operand.elements(), integer)
                                             : generate(operand.elements(), real));
    }
  }
  return tensors;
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
