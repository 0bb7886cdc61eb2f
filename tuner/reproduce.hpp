#pragma once

#include "tuner/candidates.hpp"
#include "tuner/settings.hpp"

namespace tiletune {

/// One shell command that runs this candidate on this problem again, with the same inputs.
std::string reproduce_command(const Problem& problem, const Candidate& candidate, const Settings& settings);

}  // namespace tiletune
