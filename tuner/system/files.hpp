#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string_view>

namespace tiletune {

/// A name beside `path` that no other thread or process uses, even on another machine.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

/// A folder that is removed with this object.
class Scratch {
 public:
  explicit Scratch(std::filesystem::path path) : path_(std::move(path)) { std::filesystem::create_directories(path_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::filesystem::path operator/(const std::filesystem::path& name) const {
    return path_ / name.relative_path();
  }

 private:
  std::filesystem::path path_;
};

/// Replaces a file only once its new content is complete. Throws MachineError.
void write_file(const std::filesystem::path& path, std::string_view content);
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

}  // namespace tiletune
