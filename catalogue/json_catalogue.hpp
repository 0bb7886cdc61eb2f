#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalogue/intake.hpp"

namespace tiletune {

/// Reads `{"defaults": {...}, "problems": [...]}`, or the list of problems alone.
void read_json_catalogue(std::string_view text, const std::string& file, Intake& intake);

}  // namespace tiletune
