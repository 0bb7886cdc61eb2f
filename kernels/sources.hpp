#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalogue/embedded_file.hpp"
#include "kernels/kernel.hpp"

namespace tiletune {

/// All device code, by its path in the source tree.
std::span<const EmbeddedFile> embedded_kernel_files();

/// What the `#include` lines of a text name, whether or not the preprocessor would reach them.
std::vector<std::string> included_names(std::string_view text);

/// The embedded files that `text` includes, directly or not, in a fixed order.
std::vector<EmbeddedFile> embedded_dependencies(std::string_view text);

}  // namespace tiletune
