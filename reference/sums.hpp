#pragma once

#include "catalogue/dice.hpp"
#include "catalogue/operand.hpp"
#include "reference/reference.hpp"
#include "reference/rounding.hpp"

// The inputs and bounds that all operations share which add up terms.
namespace tiletune::reference {

/// A whole number from -most to most, never zero.
inline float small_integer(uint64_t bits, uint32_t most) {
  const auto magnitude = static_cast<float>(1 + (((bits >> 32) * most) >> 32));
  return (bits & 1) != 0 ? magnitude : -magnitude;
}

/// A zero-mean real in (-1, 1), never zero, that the type holds exactly.
inline float uniform_real(uint64_t bits, DType type) {
  const auto odd = static_cast<int32_t>(static_cast<int64_t>(bits) >> 39) | 1;
  return rounded(static_cast<float>(odd) * 0x1p-24F, type);
}

/// How many of a sum's last terms should cancel its first ones. Dropping either one of a pair then shows,
/// and the sum stays small enough for any output type.
constexpr int64_t cancelling_pairs(int64_t terms) {
  // Sums of this many small terms rarely pass 256, so that even bf16 shows a missing one.
  constexpr int64_t longest_plain_sum = 512;
  return terms > longest_plain_sum ? ((terms - (longest_plain_sum / 2)) / 2) | 1 : 0;
}

/// How large the factors of an exact sum of products may be.
uint32_t largest_exact_factor(int64_t terms, DType output);

/// Each input as small integers up to `largest` or as uniform reals, as the kind says.
std::vector<Tensor> dense_inputs(const Problem& problem, const InputKind& kind, uint32_t largest, Dice dice);

/// The allowance for `outputs` sums of `terms` terms. On exact inputs, only approximate algorithms have one.
Allowance sum_allowance(int64_t terms, int64_t outputs, DType input, bool exact);

}  // namespace tiletune::reference
