#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "catalogue/dtype.hpp"
#include "kernels/tiling.hpp"

namespace tiletune {

struct SourceFile {
  std::string path;
  std::string text;
};

/// One instance of a kernel, as a compiler needs it.
struct Kernel {
  std::string source;  ///< A few lines that configure and include the real code.
  std::string entry;   ///< An expression that names the kernel function.
  /// A user's files as they were read, by absolute path. Built-in kernels include embedded files only.
  std::shared_ptr<const std::vector<SourceFile>> user_files;
};

/// The compile-time parameters of a built-in kernel, which receives them as the members of a struct.
class Config {
 public:
  /// tf32 becomes float, as it is stored.
  Config& type(std::string_view name, DType type);
  Config& flag(std::string_view name, bool value);
  Config& number(std::string_view name, int64_t value);
  Config& tunables(const Tiling& tiling, std::initializer_list<std::string_view> names);

  Config& merge(const Config& other) {
    members_ += other.members_;
    return *this;
  }

  /// `instance("matmul/staged.cuh", "matmul::staged")` is `tiletune::matmul::staged<Config>`.
  [[nodiscard]] Kernel instance(std::string_view header, std::string_view function) const;

 private:
  std::string members_;
};

}  // namespace tiletune
