#pragma once

#include "catalogue/intake.hpp"

// Other tools' files. docs/importing.md says what each entry becomes.
namespace tiletune::import {

/// Returns the next piece of a file, and at its end an empty one.
using Blocks = std::function<std::string_view()>;

/// Judges JSON by its beginning.
bool is_trace(std::string_view head);
void read_trace(const Blocks& blocks, const std::string& file, Intake& intake);

bool is_benchdnn(std::string_view text);
void read_benchdnn(std::string_view text, const std::string& file, Intake& intake);

bool is_miopen(std::string_view text);
void read_miopen(std::string_view text, const std::string& file, Intake& intake);

bool is_tunableop(std::string_view text);
void read_tunableop(std::string_view text, const std::string& file, Intake& intake);

}  // namespace tiletune::import
