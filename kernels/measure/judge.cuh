#pragma once

#include "kernels/arch/numbers.cuh"

// The one rule by which a result is right or wrong, for the host and for the GPU.
namespace tiletune::measure {

/// Every byte that nothing has written holds this. It is a NaN in each floating-point type, and no valid index.
constexpr unsigned char poison_byte = 0xFF;

/// The magnitude that marks a place between or around the elements of an output.
constexpr float gap = -1;

template <class T>
TILETUNE_DEVICE bool is_poison(T stored) {
  if constexpr (sizeof(T) == 2) {
    return stored.bits == 0xFFFF;
  } else if constexpr (same_type<T, float>) {
    return bits_of(stored) == 0xFFFFFFFF;
  } else {
    return stored == 0xFFFFFFFF;
  }
}

/// Whether `stored` is what some value within `allowance` · 2⁻²⁴ · `magnitude` of `expected` rounds to.
/// An index is expected as its bits. -0 equals +0, and NaN matches any NaN but poison.
template <class T>
TILETUNE_DEVICE bool is_right(T stored, float expected, float magnitude, float allowance) {
  if (magnitude == gap || is_poison(stored)) {
    return magnitude == gap && is_poison(stored);
  }
  if constexpr (same_type<T, u32>) {
    return stored == bits_of(expected);
  } else {
    const float actual = widen(stored);
    const float slack = allowance * 0x1p-24F * magnitude;
    return is_nan(expected) ? is_nan(actual)
                            : actual == expected || (widen(narrow<T>(expected - slack)) <= actual &&
                                                     actual <= widen(narrow<T>(expected + slack)));
  }
}

}  // namespace tiletune::measure
