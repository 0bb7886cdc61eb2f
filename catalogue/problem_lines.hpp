#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalogue/problem.hpp"

namespace tiletune {

/// Reads `matmul m=64 n=64 k=64 name="first layer"`.
Problem parse_problem_line(std::string_view line, const std::string& place = "problem line");

/// Reads a problem from each line that is not empty or a `#` comment.
std::vector<Problem> parse_problem_lines(std::string_view text, const std::string& file);

}  // namespace tiletune
