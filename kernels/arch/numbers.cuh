#pragma once

#include "kernels/arch/target.cuh"

// The 16-bit types are storage only: all arithmetic is f32.
namespace tiletune {

struct f16 {
  u16 bits;
};

struct bf16 {
  u16 bits;
};

TILETUNE_DEVICE u32 bits_of(float value) {
#ifdef TILETUNE_CUDA
  return __float_as_uint(value);
#else
  return __builtin_bit_cast(u32, value);
#endif
}

TILETUNE_DEVICE float float_from(u32 bits) {
#ifdef TILETUNE_CUDA
  return __uint_as_float(bits);
#else
  return __builtin_bit_cast(float, bits);
#endif
}

TILETUNE_DEVICE bool is_nan(float value) { return (bits_of(value) & 0x7FFFFFFF) > 0x7F800000; }

TILETUNE_DEVICE float widen(float value) { return value; }

TILETUNE_DEVICE float widen(bf16 value) { return float_from(u32{value.bits} << 16); }

TILETUNE_DEVICE float widen(f16 value) {
#if defined(TILETUNE_CUDA)
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#elif defined(__F16C__)
  using Halves [[gnu::vector_size(16)]] = short;
  return __builtin_ia32_vcvtph2ps(Halves{static_cast<short>(value.bits)})[0];
#else
  const u32 sign = (value.bits & 0x8000U) << 16;
  const u32 rest = value.bits & 0x7FFFU;
  if (rest < 0x400) {
    return float_from(sign | bits_of(static_cast<float>(rest) * 0x1p-24F));
  }
  return float_from(sign | ((rest << 13) + (rest >= 0x7C00 ? 0x70000000U : 0x38000000U)));
#endif
}

/// Rounds to nearest, ties to even. A NaN stays one.
template <class T>
TILETUNE_DEVICE T narrow(float value);

template <>
TILETUNE_DEVICE float narrow<float>(float value) {
  return value;
}

template <>
TILETUNE_DEVICE bf16 narrow<bf16>(float value) {
#ifdef TILETUNE_CUDA
  bf16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#else
  const u32 bits = bits_of(value);
  return {static_cast<u16>(__builtin_isnan(value) != 0 ? 0x7FFF : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)};
#endif
}

template <>
TILETUNE_DEVICE f16 narrow<f16>(float value) {
#if defined(TILETUNE_CUDA)
  f16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#elif defined(__F16C__)
  using Floats [[gnu::vector_size(16)]] = float;
  return {static_cast<u16>(__builtin_ia32_vcvtps2ph(Floats{value}, 0)[0])};
#else
  const u32 sign = (bits_of(value) >> 16) & 0x8000;
  const u32 rest = bits_of(value) & 0x7FFFFFFF;
  if (rest >= 0x47800000) {
    return {static_cast<u16>(rest > 0x7F800000 ? 0x7FFF : sign | 0x7C00)};
  }
  if (rest < 0x38800000) {
    // Adding a half leaves exactly the subnormal's bits, rounded by the adder.
    return {static_cast<u16>(sign | (bits_of(float_from(rest) + 0.5F) - bits_of(0.5F)))};
  }
  return {static_cast<u16>(sign | ((rest - 0x38000000 + 0xFFF + ((rest >> 13) & 1)) >> 13))};
#endif
}

/// Two 16-bit values in one word, `low` at the lower address.
template <class T>
TILETUNE_DEVICE u32 narrow_pair(float low, float high) {
#ifdef TILETUNE_CUDA
  u32 word;
  if constexpr (same_type<T, f16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  }
  return word;
#else
  return narrow<T>(low).bits | (u32{narrow<T>(high).bits} << 16);
#endif
}

}  // namespace tiletune
