#pragma once

#include <algorithm>
#include <span>

#include "catalogue/embedded_file.hpp"

namespace tiletune {

/// What reports and exports are written around.
std::span<const EmbeddedFile> embedded_templates();

/// `path` must be one of them.
inline std::string_view embedded_template(std::string_view path) {
  return std::ranges::find(embedded_templates(), path, &EmbeddedFile::path)->text;
}

}  // namespace tiletune
