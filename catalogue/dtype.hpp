#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace tiletune {

/// `tf32` is stored as f32 and holds 11 significant bits. `u32` is for indices.
enum class DType : uint8_t { f32, tf32, f16, bf16, u32 };

constexpr std::array<std::string_view, 5> dtype_names{"f32", "tf32", "f16", "bf16", "u32"};

constexpr std::string_view name_of(DType type) { return dtype_names.at(static_cast<size_t>(type)); }

/// `name` must be one of `dtype_names`.
constexpr DType dtype_named(std::string_view name) {
  return static_cast<DType>(std::ranges::find(dtype_names, name) - dtype_names.begin());
}

constexpr int size_of(DType type) { return type == DType::f16 || type == DType::bf16 ? 2 : 4; }

/// The bits of the significand, the implicit one included.
constexpr int precision_of(DType type) {
  constexpr std::array bits{24, 11, 11, 8, 32};
  return bits.at(static_cast<size_t>(type));
}

}  // namespace tiletune
