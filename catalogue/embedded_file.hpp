#pragma once

#include <string_view>

namespace tiletune {

/// A file of the source tree that the build put into the executable.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

}  // namespace tiletune
