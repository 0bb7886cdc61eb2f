#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "catalogue/dtype.hpp"

namespace tiletune::reference {

constexpr float smallest_normal_f16 = 0x1p-14F;
constexpr float largest_f16 = 65504;

/// The nearest value of a floating-point type, ties to even.
inline float rounded(float value, DType type) {
  if (type == DType::f32 || !std::isfinite(value)) {
    return value;
  }
  if (type == DType::f16 && std::abs(value) < smallest_normal_f16) {
    return std::nearbyint(value * 0x1p24F) * 0x1p-24F;
  }
  const int dropped = 24 - precision_of(type);
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t almost_half = (1U << (dropped - 1)) - 1;
  const auto result = std::bit_cast<float>((bits + almost_half + ((bits >> dropped) & 1)) >> dropped << dropped);
  return type == DType::f16 && std::abs(result) > largest_f16 ? std::copysign(INFINITY, value) : result;
}

/// The bits that store `value`, which the type must hold exactly. Every NaN becomes a plain quiet one.
inline uint32_t encoded(float value, DType type) {
  const auto bits = std::bit_cast<uint32_t>(std::isnan(value) ? std::copysign(NAN, value) : value);
  if (type != DType::f16) {
    return type == DType::bf16 ? bits >> 16 : bits;
  }
  const uint32_t sign = (bits >> 16) & 0x8000;
  if (!std::isfinite(value)) {
    return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
  }
  if (std::abs(value) < smallest_normal_f16) {
    return sign | static_cast<uint32_t>(std::abs(value) * 0x1p24F);
  }
  return sign | (((bits & 0x7FFFFFFF) >> 13) - ((127 - 15) << 10));
}

}  // namespace tiletune::reference
