#include "tuner/emulator/instructions/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tiletune::emulator {
namespace {

using ptx::low_bits;

/// One past the largest finite number.
constexpr uint64_t end_of_numbers(FloatFormat format) {
  return format == ptx::format::e4m3 ? format.sign() - 1 : low_bits(format.exponent_bits) << format.fraction_bits;
}

double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52); }

}  // namespace

double value_of(uint64_t bits, FloatFormat format) {
  if (format == ptx::format::f64) {
    return std::bit_cast<double>(bits);
  }
  const uint64_t rest = bits & (format.sign() - 1);
  const auto exponent = static_cast<int>(rest >> format.fraction_bits);
  const uint64_t significand =
      (rest & low_bits(format.fraction_bits)) | (exponent > 0 ? uint64_t{1} << format.fraction_bits : 0);
  double magnitude =
      static_cast<double>(significand) * power_of_two(std::max(exponent, 1) - format.bias() - format.fraction_bits);
  if (rest >= end_of_numbers(format)) {
    magnitude = rest == end_of_numbers(format) && format != ptx::format::e4m3 ? INFINITY : NAN;
  }
  return (bits & format.sign()) != 0 ? -magnitude : magnitude;
}

uint64_t round_to(FloatFormat format, bool is_negative, uint64_t significand, int exponent, Rounding rounding,
                  bool stays_finite) {
  const uint64_t sign = is_negative ? format.sign() : 0;
  if (significand == 0) {
    return sign;
  }
  const int top = std::max(exponent + static_cast<int>(std::bit_width(significand)) - 1, 1 - format.bias());
  const int dropped = top - format.fraction_bits - exponent;
  uint64_t kept = dropped <= 0 ? significand << -dropped : (dropped < 64 ? significand >> dropped : 0);
  const bool goes_outward = rounding == (is_negative ? Rounding::down : Rounding::up);
  const bool is_to_nearest = rounding == Rounding::nearest_even || rounding == Rounding::nearest_away;
  if (dropped > 0) {
    const bool half = dropped <= 64 && ((significand >> (dropped - 1)) & 1) != 0;
    const bool more = (significand & low_bits(dropped - 1)) != 0;
    const bool rises = is_to_nearest ? half && (more || rounding == Rounding::nearest_away || kept % 2 == 1)
                                     : goes_outward && (half || more);
    kept += rises ? 1 : 0;
  }
  // The significand's leading one raises the exponent, which is also right after a carry and for a subnormal.
  const uint64_t bits =
      kept + (static_cast<uint64_t>(std::min(top, format.bias() + 2) + format.bias() - 1) << format.fraction_bits);
  const bool may_be_infinite = !stays_finite && (is_to_nearest || goes_outward);
  return sign | std::min(bits, end_of_numbers(format) - (may_be_infinite ? 0 : 1));
}

uint64_t round_to(FloatFormat format, double value, Rounding rounding, bool stays_finite) {
  const auto bits = std::bit_cast<uint64_t>(value);
  if (format == ptx::format::f64) {
    return bits;
  }
  if (std::isnan(value)) {
    return format.sign() - 1;
  }
  if (std::isinf(value)) {
    return (value < 0 ? format.sign() : 0) | (end_of_numbers(format) - (stays_finite ? 1 : 0));
  }
  const auto exponent = static_cast<int>((bits >> 52) & 0x7FF);
  const uint64_t significand = (bits & low_bits(52)) | (exponent > 0 ? uint64_t{1} << 52 : 0);
  return round_to(format, std::signbit(value), significand, std::max(exponent, 1) - 1075, rounding, stays_finite);
}

double sum_to_odd(double a, double b, Rounding then) {
  const double sum = a + b;
  if (sum == 0 && then == Rounding::down) {
    return -(-a - b);  // Rounding down, opposites cancel to -0.
  }
  // Knuth's two-sum.
  const double from_b = sum - a;
  const double error = (a - (sum - from_b)) + (b - from_b);
  const bool must_move = std::isfinite(sum) && error != 0 && std::bit_cast<uint64_t>(sum) % 2 == 0;
  return must_move ? std::nextafter(sum, error * INFINITY) : sum;
}

}  // namespace tiletune::emulator
