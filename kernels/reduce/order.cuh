#pragma once

#include "kernels/tile/line_io.cuh"

// The order of values for all reduction kernels: NaN is above everything and ties with NaN, -0 ties with +0, and
// ties go to the lowest index. A search for the smallest negates its values first.
namespace tiletune::reduce {

/// For floats, or lane by lane for the CPU's vectors.
template <class Values>
TILETUNE_DEVICE auto beats(Values challenger, Values holder) {
  return !(challenger <= holder) && holder == holder;  // NOLINT(misc-redundant-expression): false for NaN.
}

template <class Values>
TILETUNE_DEVICE Values larger(Values a, Values b) {
#ifdef TILETUNE_CUDA
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
#else
  return beats(b, a) ? b : a;
#endif
}

template <class Values>
TILETUNE_DEVICE Values magnitude(Values value) {
#ifdef TILETUNE_CUDA
  return fabsf(value);
#else
  return value > -value ? value : -value;
#endif
}

/// Below the key of any value.
constexpr u32 no_key = 0;

/// Unsigned numbers in the same order, and equal where values tie.
template <int Width>
TILETUNE_DEVICE tile::Line<u32, Width> keys_of(const tile::Line<float, Width>& values) {
  // Adding zero turns -0 into +0.
  const auto bits = tile::bits_in(values + tile::Line<float, Width>{});
  return tile::lanewise(
      [](auto word) { return (word & 0x7FFFFFFF) > 0x7F800000 ? 0xFFC00000 : word ^ (-(word >> 31) | 0x80000000); },
      bits);
}

TILETUNE_DEVICE u32 key_of(float value) { return keys_of<1>({value}).at[0]; }

TILETUNE_DEVICE float value_of(u32 key) { return float_from(key >> 31 != 0 ? key & 0x7FFFFFFF : ~key); }

}  // namespace tiletune::reduce
