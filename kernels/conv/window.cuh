#pragma once

#include "kernels/arch/target.cuh"

// What convolution kernels are told. A window slides over a source and fills a target. In the forward pass these are
// x and y, and in the data gradient y and x. The weight gradient reads both as the forward pass has them.
namespace tiletune::conv {

struct Axis {
  int source;
  int target;
  int taps;
  int stride;
  int dilation;
  int padding;
  /// 1, except in a data gradient: there the targets fall into this many phases, and each meets every `tap_step`th tap.
  int phases;
  int tap_step;
  Index source_stride;
  Index target_stride;
  Index tap_stride;

  [[nodiscard]] constexpr bool has_source(int at) const { return static_cast<u32>(at) < static_cast<u32>(source); }
  /// In any one phase.
  [[nodiscard]] constexpr int most_taps() const { return ceil_div(taps, tap_step); }
};

/// `outer` steps through images, or through a group's output channels in the weights.
struct Strides {
  Index outer;
  Index group;
  Index channel;
};

struct Window {
  Axis axes[3];
  int batch;
  int groups;
  int ins;   ///< Source channels in a group.
  int outs;  ///< Target channels in a group.
  Strides source;
  Strides weights;
  Strides target;
  Index bias_stride;

  [[nodiscard]] constexpr int phases() const { return axes[0].phases * axes[1].phases * axes[2].phases; }
  [[nodiscard]] constexpr int taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  [[nodiscard]] constexpr int most_taps() const {
    return axes[0].most_taps() * axes[1].most_taps() * axes[2].most_taps();
  }
};

/// A forward convolution that fills some of the targets.
struct Phase {
  Axis axes[3];
  Index weight_offset;
  Index target_offset;
  int first_taps[3];  ///< Its taps count down from these in a data gradient.

  [[nodiscard]] constexpr int taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
};

/// The targets of a data gradient that leave the same remainder by the stride meet the same taps. Taken in reverse,
/// those make a forward convolution of stride 1, in which no product has an inserted zero.
template <bool Transposed>
TILETUNE_DEVICE Phase phase_of(const Window& window, int index) {
  Phase phase{};
  TILETUNE_UNROLL
  for (int i = 0; i < 3; ++i) {
    const Axis& whole = window.axes[2 - i];
    Axis& part = phase.axes[2 - i];
    part = whole;
    if constexpr (Transposed) {
      const int remainder = index % whole.phases;
      index /= whole.phases;
      const int reach = remainder + whole.padding;
      int last = whole.taps - 1;
      while (last >= 0 && (reach - (last * whole.dilation)) % whole.stride != 0) {
        --last;
      }
      part.taps = last < 0 ? 0 : (last / whole.tap_step) + 1;
      part.stride = 1;
      part.dilation = whole.tap_step * whole.dilation / whole.stride;
      part.padding = last < 0 ? 0 : ((last * whole.dilation) - reach) / whole.stride;
      part.target = ceil_div(whole.target - remainder, whole.stride);
      part.target_stride = whole.target_stride * whole.stride;
      part.tap_stride = -whole.tap_stride * whole.tap_step;
      phase.first_taps[2 - i] = last;
      phase.weight_offset += last * whole.tap_stride;
      phase.target_offset += remainder * whole.target_stride;
    }
  }
  return phase;
}

/// Returns the remainder, and leaves the quotient in `number`.
constexpr int take(u32& number, int divisor) {
  const u32 remainder = number % divisor;
  number /= divisor;
  return static_cast<int>(remainder);
}

/// Division of numbers below 2³¹ by a multiplication.
class Divisor {
 public:
  constexpr Divisor() = default;
  constexpr explicit Divisor(Index divisor) : divisor_(static_cast<int>(divisor)) {
    while ((Index{1} << (shift_ - 31)) < divisor) {
      ++shift_;
    }
    multiplier_ = static_cast<u32>(ceil_div(u64{1} << shift_, static_cast<u64>(divisor)));
  }

  [[nodiscard]] constexpr int value() const { return divisor_; }

  constexpr int take(int& number) const {
    const auto quotient = static_cast<int>((u64{static_cast<u32>(number)} * multiplier_) >> shift_);
    const int remainder = number - (quotient * divisor_);
    number = quotient;
    return remainder;
  }

 private:
  int divisor_ = 1;
  u32 multiplier_ = 1U << 31;
  int shift_ = 31;
};

struct Pixel {
  int at[3];
  int image;
};

/// Numbers the pixels of a box, and on through any number of such boxes.
struct Grid {
  Divisor extents[3];

  [[nodiscard]] constexpr int volume() const { return extents[0].value() * extents[1].value() * extents[2].value(); }

  [[nodiscard]] constexpr Pixel pixel(int index) const {
    const int x = extents[2].take(index);
    const int y = extents[1].take(index);
    const int z = extents[0].take(index);
    return {{z, y, x}, index};
  }
};

}  // namespace tiletune::conv
