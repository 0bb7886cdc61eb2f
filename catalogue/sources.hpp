#pragma once

#include <string>
#include <vector>

#include "catalogue/problem.hpp"

namespace tiletune {

std::vector<std::string> suite_names();

/// Reads a built-in suite, a file, standard input (`-`) or one problem line.
/// A suite's name always means the suite; a file of that name is `./gate`.
std::vector<Problem> read_source(const std::string& source);

}  // namespace tiletune
