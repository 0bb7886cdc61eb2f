#pragma once

#include "catalogue/conv.hpp"
#include "reference/reference.hpp"

namespace tiletune::reference {

/// Fills `result.values` and `result.magnitudes`. All three passes walk the forward windows, from each output and tap
/// to its input, so that none shares the kernels' inverse of a stride.
void walk_windows(const Conv& problem, const std::vector<Tensor>& inputs, Expected& result);

}  // namespace tiletune::reference
