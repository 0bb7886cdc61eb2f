#pragma once

#include <vector>

#include "catalogue/dice.hpp"
#include "catalogue/problem.hpp"

namespace tiletune {

/// A small problem with extents around line and tile sizes, and often with odd strides and offsets.
Problem random_problem(const Operation& operation, Dice& dice);

/// The valid problems that are one step simpler than this one, boldest step first.
std::vector<Problem> simpler_problems(const Problem& problem);

}  // namespace tiletune
