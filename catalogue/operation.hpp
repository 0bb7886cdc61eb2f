#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalogue/dice.hpp"
#include "catalogue/fields.hpp"

namespace tiletune {

/// Caps for anchored extents. Beyond them a larger problem only has more of the same tiles.
constexpr int64_t batch_cap = int64_t{1} << 16;
constexpr int64_t side_cap = int64_t{1} << 20;
constexpr int64_t length_cap = int64_t{1} << 30;

/// An operand before the fields common to all operations have given it a type and strides.
struct OperandShape {
  std::string name;
  bool written = false;
  Extents shape;
  std::vector<std::string> axes;
  std::vector<int> order;      ///< The axes from the slowest in memory to the contiguous one. Empty means row-major.
  std::optional<DType> dtype;  ///< Set where neither `dtype` nor `out_dtype` decides.
};

struct Description {
  std::vector<OperandShape> operands;
  double flops = 0;
  std::string label;  ///< Names a problem that its user did not name.
  Fields derived;
};

/// All that the catalogue knows of one operation.
struct Operation {
  std::string name;
  std::vector<std::string> dtypes;
  std::vector<std::string> operands;  ///< All that a problem can have.
  std::vector<std::string> derived;   ///< The lists in a Description's `derived`.
  std::vector<FieldRule> fields;
  /// Checks the fields against each other, throwing InputError, and puts them into their canonical form.
  Description (*describe)(Fields& fields) = nullptr;
  /// The operation's own fields for a small, awkward problem.
  Fields (*draw)(Dice& dice) = nullptr;
  /// Adds to a key what follows from its anchored fields. Optional.
  void (*extend_key)(Fields& key) = nullptr;
};

const std::vector<Operation>& operations();

/// Throws an InputError that names the nearest spelling.
const Operation& operation_named(std::string_view name);

}  // namespace tiletune
