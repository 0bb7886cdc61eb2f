#pragma once

#include "catalogue/dice.hpp"
#include "catalogue/operand.hpp"
#include "reference/reference.hpp"

// The inputs and bounds that all operations share which add up terms.
namespace tiletune::reference {

/// A whole number from -most to most, never zero.
inline float small_integer(uint64_t bits, uint32_t most) {
  const auto magnitude = static_cast<float>(1 + (((bits >> 32) * most) >> 32));
  return (bits & 1) != 0 ? magnitude : -magnitude;
}

Tensor small_integers(const Operand& operand, uint32_t most, Dice dice);

/// Zero-mean reals in (-1, 1), never zero, that the operand's type holds exactly.
Tensor uniform_reals(const Operand& operand, Dice dice);

/// The allowance for a sum of `terms` terms. On exact inputs, only approximate algorithms have one.
Allowance sum_allowance(int64_t terms, DType input, bool exact);

}  // namespace tiletune::reference
