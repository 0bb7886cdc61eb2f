#pragma once

#include "catalogue/reduce.hpp"
#include "reference/reference.hpp"

namespace tiletune::reference {

/// The elements after the axis, in row-major order: the distance between neighbours in a row.
int64_t inner_size(const Reduce& problem);

/// Whether the function picks elements, and so must be exact.
bool is_selection(const Reduce& problem);

/// About how many elements of a row of `prod`'s uniform input are not ±1.
constexpr int64_t factors_per_product = 256;

std::vector<InputKind> reduce_kinds(const Problem& generic);

std::vector<Tensor> reduce_inputs(const Problem& generic, const InputKind& kind, Dice dice);

}  // namespace tiletune::reference
