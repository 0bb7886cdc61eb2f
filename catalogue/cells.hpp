#pragma once

#include <string>
#include <string_view>

namespace tiletune {

/// A spreadsheet's cell as it would stand in a problem line: 64.0 is 64, `(7, 7)` and `7 × 7` are 7x7, and yes is true.
/// Throws an InputError for a number that could be read in two ways.
std::string cell_value(std::string_view cell, bool is_list, const std::string& place);

}  // namespace tiletune
