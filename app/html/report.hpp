#pragma once

#include <ostream>

#include "tuner/standing.hpp"

namespace tiletune {

/// One page that needs no other file and no network.
void write_results_as_html(std::ostream& out, const Standings& standings);

}  // namespace tiletune
