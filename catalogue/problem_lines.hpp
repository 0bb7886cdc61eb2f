#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalogue/intake.hpp"

namespace tiletune {

std::vector<Setting> settings_of_line(std::string_view line, const std::string& place);

/// Reads `matmul m=64 n=64 k=64 name="first layer"`.
Problem parse_problem_line(std::string_view line, const std::string& place = "problem line");

/// Reads a problem from each line that is not empty or a `#` comment.
void read_problem_lines(std::string_view text, const std::string& file, Intake& intake);

/// Whether the first such line starts with an operation and a FIELD=VALUE.
bool starts_with_problem_line(std::string_view text);

}  // namespace tiletune
