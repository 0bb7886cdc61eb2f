#include "kernels/kernel.hpp"

#include <fmt/core.h>

namespace tiletune {

Config& Config::type(std::string_view name, DType type) {
  const bool is_float = type == DType::f32 || type == DType::tf32;
  members_ +=
      fmt::format("  using {} = {}{};\n", name, is_float ? "" : "tiletune::", is_float ? "float" : name_of(type));
  return *this;
}

Config& Config::flag(std::string_view name, bool value) {
  members_ += fmt::format("  static constexpr bool {} = {};\n", name, value);
  return *this;
}

Config& Config::number(std::string_view name, int64_t value) {
  members_ += fmt::format("  static constexpr auto {} = {};\n", name, value);
  return *this;
}

Config& Config::tunables(const Tiling& tiling, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    number(name, tiling[name]);
  }
  return *this;
}

Kernel Config::instance(std::string_view header, std::string_view function) const {
  return {.source = fmt::format("#include \"kernels/{}\"\nstruct Config {{\n{}}};\n", header, members_),
          .entry = fmt::format("tiletune::{}<Config>", function)};
}

}  // namespace tiletune
