#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalogue/problem.hpp"

namespace tiletune {

/// Reads `{"defaults": {...}, "problems": [...]}`, or the list of problems alone.
std::vector<Problem> parse_json_catalogue(std::string_view text, const std::string& file);

}  // namespace tiletune
