#pragma once

#include <vector>

#include "catalogue/operation.hpp"

namespace tiletune {

/// Gives operands their types, strides and offsets, and drops from `fields` whatever changed none of them.
/// Throws an InputError if a size overflows or if two elements of an output share an address.
std::vector<Operand> lay_out(const std::vector<OperandShape>& shapes, Fields& fields);

}  // namespace tiletune
