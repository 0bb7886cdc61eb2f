#pragma once

#include "tuner/emulator/ptx/types.hpp"

// Numbers of any of PTX's floating-point formats, as their bits.
namespace tiletune::emulator {

using ptx::FloatFormat;

/// The first four are in the order of .rn, .rz, .rm and .rp.
enum class Rounding : uint8_t { nearest_even, toward_zero, down, up, nearest_away };

/// A double holds every one exactly.
double value_of(uint64_t bits, FloatFormat format);

/// A NaN becomes the canonical one. With `stays_finite`, an overflow or an infinity gives the largest number.
uint64_t round_to(FloatFormat format, double value, Rounding rounding = Rounding::nearest_even,
                  bool stays_finite = false);

/// For ±significand · 2^exponent.
uint64_t round_to(FloatFormat format, bool is_negative, uint64_t significand, int exponent, Rounding rounding,
                  bool stays_finite = false);

/// A subnormal becomes a zero of its sign.
constexpr uint64_t flushed(uint64_t bits, FloatFormat format) {
  return (bits & (format.sign() - 1)) >> format.fraction_bits == 0 ? bits & format.sign() : bits;
}

/// a + b, rounded to odd, so that rounding it again to a narrower format is as good as rounding once.
double sum_to_odd(double a, double b, Rounding then);

}  // namespace tiletune::emulator
