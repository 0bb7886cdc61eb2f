#pragma once

#include <ostream>

#include "tuner/comparison.hpp"

namespace tiletune {

/// As `table`, `markdown`, `csv` or `json`.
void write_comparisons(std::ostream& out, const std::vector<Comparison>& comparisons, const std::string& format);

}  // namespace tiletune
