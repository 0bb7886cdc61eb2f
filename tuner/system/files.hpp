#pragma once

#include <filesystem>
#include <string_view>

namespace tiletune {

/// A name beside `path` that no other thread or process uses, even on another machine.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

/// Replaces a file only once its new content is complete. Throws MachineError.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace tiletune
