#pragma once

#include <filesystem>
#include <ostream>

#include "app/export/winners.hpp"

// docs/exports.md describes each format.
namespace tiletune::exports {

void write_json(std::ostream& out, Winners& winners);
void write_csv(std::ostream& out, Winners& winners);
void write_sqlite(std::ostream& out, Winners& winners);
void write_header(std::ostream& out, Winners& winners);

/// Takes a file's name and content.
using AddFile = std::function<void(const std::string& name, std::string_view content)>;

void write_t4(const AddFile& add, Winners& winners);
void write_kernels(const AddFile& add, Winners& winners);

/// Each file of the kernels' folder starts with this, behind the mark of a comment.
constexpr std::string_view signature = "Written by tiletune export.";

}  // namespace tiletune::exports
