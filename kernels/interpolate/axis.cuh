#pragma once

#include "kernels/arch/target.cuh"

// Where each position of y samples x along one axis, and with which weights. The number of taps names the filter.
namespace tiletune::interpolate {

struct Span {
  int first;
  int count;

  [[nodiscard]] constexpr int end() const { return first + count; }
};

/// sin(π · d / 3) for d from 0 to 3. Kernels have no mathematical library.
TILETUNE_DEVICE float lanczos_window(float d) {
  const float angle = least(d, 3 - d) * 1.04719755F;
  float series = 1;
  TILETUNE_UNROLL
  for (int n = 12; n > 0; n -= 2) {
    series = 1 - (series * (angle * angle) * (1.0F / static_cast<float>(n * (n + 1))));
  }
  return angle * series;
}

/// The weight of a tap with `between` others between it and the sample. The nearest tap on its side is `gap` away.
/// Lanczos weights are right up to a common factor.
template <int Taps>
TILETUNE_DEVICE float weight_of(int between, float gap) {
  const float rest = 1 - gap;
  if constexpr (Taps <= 2) {
    return Taps == 1 ? 1 : rest;
  } else if constexpr (Taps == 4) {
    // In factors, the cubic has no cancellation near its zeros.
    return between == 0 ? rest * (1 + (gap * (1 - (1.25F * gap)))) : -0.75F * gap * rest * rest;
  } else {
    // |sin(π · d)| is the same for all taps, so anything with the same zeros can stand in for it.
    const float d = static_cast<float>(between) + gap;
    return d == 0 ? 1 : (between == 1 ? -gap : gap) * rest * lanczos_window(d) / (d * d);
  }
}

/// Output o samples the input at (o · step + start) / denominator, which is above -1.
struct Axis {
  Index step;
  Index start;
  Index denominator;
  int inputs;
  int outputs;

  /// Calls `take(input, weight)` in rising order. Taps that are clamped to the same input come as one.
  template <int Taps, class Take>
  TILETUNE_DEVICE void for_each_tap(int output, Take take) const {
    const auto raised = static_cast<u64>((output * step) + start + denominator);
    const int first = static_cast<int>(raised / denominator) - 1 - ((Taps - 1) / 2);
    const auto past = static_cast<Index>(raised % denominator);
    const float gaps[2] = {static_cast<float>(past) / static_cast<float>(denominator),
                           static_cast<float>(denominator - past) / static_cast<float>(denominator)};
    float weights[Taps];
    float total = 0;
    TILETUNE_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      const bool dropped = Taps == 6 && clamped(first + tap) != first + tap;
      const bool after = tap >= Taps / 2;
      weights[tap] = dropped ? 0 : weight_of<Taps>(after ? tap - (Taps / 2) : (Taps / 2) - 1 - tap, gaps[after]);
      total += weights[tap];
    }
    float merged = 0;
    TILETUNE_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      merged += weights[tap];
      if (tap == Taps - 1 || clamped(first + tap) != clamped(first + tap + 1)) {
        take(clamped(first + tap), Taps == 6 ? merged / total : merged);
        merged = 0;
      }
    }
  }

  /// The outputs that have a tap on any of these inputs.
  template <int Taps>
  [[nodiscard]] TILETUNE_DEVICE Span outputs_of(Span some_inputs) const {
    const int first = outputs_before(some_inputs.first - (Taps / 2));
    return {first, outputs_before(some_inputs.end() + ((Taps - 1) / 2)) - first};
  }

 private:
  [[nodiscard]] constexpr int clamped(int input) const { return least(greatest(input, 0), inputs - 1); }

  /// How many outputs sample the input before this position.
  [[nodiscard]] TILETUNE_DEVICE int outputs_before(int position) const {
    const Index distance = (position * denominator) - start;
    if (distance <= 0) {
      return 0;
    }
    return distance > (outputs - 1) * step ? outputs : static_cast<int>(ceil_div(static_cast<u64>(distance), step));
  }
};

}  // namespace tiletune::interpolate
