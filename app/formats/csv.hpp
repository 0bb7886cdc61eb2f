#pragma once

#include <ostream>

#include "tuner/standing.hpp"

namespace tiletune {

/// A number, nothing, or text.
using Cell = std::variant<std::optional<double>, std::string_view>;

/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
void write_csv_row(std::ostream& out, const std::vector<Cell>& cells);

/// A row for each candidate.
void write_results_as_csv(std::ostream& out, const Standings& standings);

}  // namespace tiletune
