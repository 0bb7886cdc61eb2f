#pragma once

#include "kernels/arch/target.cuh"

// `Lanes<T, Width>::Type` holds a power of two of values: as a SIMD vector on the CPU, and elsewhere as an array.
namespace tiletune {

#ifdef TILETUNE_CPU
constexpr bool simd = true;
template <class T, int Width>
struct Lanes {
  using Type [[gnu::vector_size(sizeof(T) * Width)]] = T;
};
template <class T>
struct Lanes<T, 1> {
  using Type = T[1];
};
#else
constexpr bool simd = false;
template <class T, int Width>
struct Lanes {
  using Type = T[Width];
};
#endif

}  // namespace tiletune
