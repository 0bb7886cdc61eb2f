#pragma once

#include <string>
#include <vector>

#include "catalogue/intake.hpp"

namespace tiletune {

std::vector<std::string> suite_names();

/// Reads a built-in suite, a file in any form, standard input (`-`) or one problem line.
/// A suite's name always means the suite; a file of that name is `./gate`.
void read_source(const std::string& source, Intake& intake);

std::vector<Problem> read_source(const std::string& source);

/// Reads the content of a file that is not a profiler trace.
void read_text(std::string_view text, const std::string& file, Intake& intake);

}  // namespace tiletune
