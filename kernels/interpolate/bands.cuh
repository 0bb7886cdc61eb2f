#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/interpolate/axis.cuh"

namespace tiletune::interpolate {

/// The run of sources that make one target, along one axis.
struct Band : Span {
  const float* weights;
};

/// The room for a cube's bands along one axis.
struct BandRoom {
  int targets;
  int reach;  ///< The longest band.

  [[nodiscard]] constexpr Index bytes() const {
    return round_up(Index{targets} * static_cast<Index>(sizeof(Span) + (reach * sizeof(float))), 64);
  }
};

/// Along an axis, interpolation is a banded matrix, and its gradient is the transpose. Each cube writes its own part
/// to shared memory, so that inner loops neither divide nor evaluate a filter, and there is only one launch.
template <int Taps, bool Transposed>
class Bands {
 public:
  /// All units take part, and must synchronise before they read a band.
  TILETUNE_DEVICE Bands(const Axis& axis, Span targets, const BandRoom& room, unsigned char* memory)
      : targets_(targets),
        reach_(Transposed ? room.reach : Taps),
        spans_(reinterpret_cast<Span*>(memory)),
        weights_(reinterpret_cast<float*>(spans_ + room.targets)) {
    if constexpr (Transposed) {
      fill_transposed(axis);
    } else {
      fill(axis);
    }
  }

  TILETUNE_DEVICE Band operator[](int target) const {
    const int entry = target - targets_.first;
    return {spans_[entry], weights_ + (entry * reach_)};
  }

  [[nodiscard]] TILETUNE_DEVICE Span targets() const { return targets_; }

  /// All that the bands cover. There must be a target.
  [[nodiscard]] TILETUNE_DEVICE Span sources() const {
    return {spans_[0].first, spans_[targets_.count - 1].end() - spans_[0].first};
  }

 private:
  TILETUNE_DEVICE void fill(const Axis& axis) {
    arch::for_each_index(targets_.count, [&](int entry) {
      Span span{};
      axis.for_each_tap<Taps>(targets_.first + entry, [&](int input, float weight) {
        span.first = input - span.count;
        weights_[(entry * Taps) + span.count++] = weight;
      });
      spans_[entry] = span;
    });
  }

  /// Going by outputs evaluates each filter once, and gives the very weights of the forward pass.
  TILETUNE_DEVICE void fill_transposed(const Axis& axis) {
    arch::for_each_index(targets_.count,
                         [&](int entry) { spans_[entry] = axis.outputs_of<Taps>({targets_.first + entry, 1}); });
    arch::sync_cube();
    const Span outputs = sources();
    arch::for_each_index(outputs.count, [&](int i) {
      axis.for_each_tap<Taps>(outputs.first + i, [&](int input, float weight) {
        const int entry = input - targets_.first;
        if (entry >= 0 && entry < targets_.count) {
          weights_[(entry * reach_) + outputs.first + i - spans_[entry].first] = weight;
        }
      });
    });
  }

  Span targets_;
  int reach_;
  Span* spans_;
  float* weights_;
};

}  // namespace tiletune::interpolate
