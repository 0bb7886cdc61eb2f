#include "reference/sums.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tiletune::reference {
namespace {

/// The rms error of a tensor core's sum of n products of uniform factors, over √n.
///
/// After each block of products it cuts the running sum S toward zero. The mean loss is (1 - 2^-extra) / 2 ulp, where
/// `extra` bits were kept while adding, and an ulp is on average 2⁻²⁴ · |S| / ln 2. S is a random walk, so its values
/// after the n / block blocks add up to an rms of σ · n^1.5 / (√3 · block). Σ|terms| is 3σn / 4.
/// The figures are an A100's or an Ada's. An H100 errs less: its blocks are twice as long, with two extra bits.
float truncation_rms(DType input) {
  constexpr float mean_loss_in_ulps = 0.25;
  const float block = size_of(input) == 2 ? 8 : 4;
  return mean_loss_in_ulps / std::numbers::ln2_v<float> * (4.0F / 3) / std::numbers::sqrt3_v<float> / block;
}

/// How many standard deviations none of `count` normal errors passes, but for a chance of 2⁻³⁰.
float deviations(int64_t count) { return std::sqrt(2 * std::log(static_cast<float>(count) * 0x1p30F)); }

}  // namespace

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

Allowance sum_allowance(int64_t terms, int64_t outputs, DType input, bool exact) {
  constexpr float fma = 16;
  const float root = std::sqrt(static_cast<float>(terms));
  const float tensor_core = fma + (deviations(outputs) * truncation_rms(input) * root);
  // An algorithm that rounds to the input type on the way makes independent errors, which add up as √terms,
  // while the magnitude grows as the terms do.
  const float input_rounding = std::ldexp(1.0F, 24 - precision_of(input));
  const float approximate = std::max((4 * fma) + (root / 2), tensor_core) + (8 * input_rounding / root);
  return {.fma = exact ? 0 : fma, .tensor_core = exact ? 0 : tensor_core, .approximate = approximate};
}

}  // namespace tiletune::reference
