#pragma once

#include <string>
#include <vector>

#include "catalogue/dice.hpp"
#include "catalogue/problem.hpp"
#include "reference/tensor.hpp"

namespace tiletune::reference {

/// Raise this with any change to inputs or bounds, so that verdicts reached under the old ones are not reused.
constexpr int rules_version = 2;

/// How far a result may lie from the reference before its last rounding, in units of 2⁻²⁴ · magnitude.
struct Allowance {
  float fma = 0;
  float tensor_core = 0;
  float approximate = 0;
  /// For indices: the axis of the first input that they number. An approximate algorithm may break ties its own way.
  int indexed_axis = -1;
};

/// What one output must hold.
struct Expected {
  Tensor values;
  Tensor magnitudes;  ///< Σ|terms| of each value. May be empty where nothing is allowed.
  Allowance allowance;
};

/// One kind of input that every candidate must get right.
struct InputKind {
  std::string name;
  int variant = 0;  ///< Tells apart several inputs of one name.
  bool binds_vendors = true;
};

/// The specification of an operation. Tensors come in the order of the problem's inputs, or of its outputs.
struct Reference {
  /// The last kind is the one that is timed.
  std::vector<InputKind> (*kinds)(const Problem&);
  std::vector<Tensor> (*inputs)(const Problem&, const InputKind&, Dice);
  std::vector<Expected> (*compute)(const Problem&, const InputKind&, const std::vector<Tensor>& inputs);
};

const Reference& reference_for(const Problem& problem);

}  // namespace tiletune::reference
