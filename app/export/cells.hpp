#pragma once

#include "catalogue/lookup_runtime.hpp"
#include "tuner/advisor.hpp"

// A cell is the problems whose extents round up to the same powers of two, and that are otherwise the same. So it
// is a bucket or, beyond a cap, a part of one.
namespace tiletune::exports {

/// The key that the header's own types give this problem.
tuned::Key header_key(const Problem& problem);

struct CellRule {
  std::string strategy;
  std::string tiling;
  std::vector<tuned::Bound> bounds;
};

/// A header cannot ask a strategy whether it can run a problem. So this asks now, all over the member's cell, and
/// returns rules for as far as they foretell every answer.
std::vector<CellRule> rules_for_cell(const Standing& member, Advisor& advisor);

}  // namespace tiletune::exports
