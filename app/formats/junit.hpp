#pragma once

#include "tuner/standing.hpp"

namespace tiletune {

/// A test suite for each device, and a test case for each candidate. `complaints` become failures of the gate itself.
std::string results_as_junit(const std::vector<Standing>& standings, const std::vector<std::string>& complaints);

}  // namespace tiletune
