#pragma once

#include "catalogue/intake.hpp"

namespace tiletune {

/// Whether one of the first rows is a header that names several fields, or columns that the user has mapped.
bool has_spreadsheet_header(std::string_view text, const ReadOptions& options);

/// Reads a problem from each row below the header.
void read_spreadsheet(std::string_view text, const std::string& file, Intake& intake);

}  // namespace tiletune
