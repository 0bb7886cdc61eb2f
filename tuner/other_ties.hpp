#pragma once

#include "catalogue/problem.hpp"
#include "tuner/explain.hpp"

namespace tiletune {

/// The looser rule for indices: each picks the same value as the expected one does, and none comes twice in a row.
/// They number `axis` of the problem's first input, whose first element is at `source`.
bool selects_equal_values(const OutputCheck& check, const Problem& problem, const std::byte* source, int axis);

}  // namespace tiletune
