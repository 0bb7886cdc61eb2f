#pragma once

#include "kernels/conv/window.cuh"
#include "kernels/tile/projection.cuh"

namespace tiletune::conv {

/// Finishes the sums of one phase: adds the bias, rounds, and writes what lies inside the target.
template <class Config>
struct Targets {
  /// `first` is the first channel of the cube's group, and `channels` how many follow it.
  TILETUNE_DEVICE Targets(const typename Config::Input* bias, typename Config::Output* target, const Window& window,
                          const Phase& phase, int first, int channels)
      : bias_(bias + (first * window.bias_stride)),
        target_(target + phase.target_offset + (first * window.target.channel)),
        window_(window),
        phase_(phase),
        channels_(channels) {}

  /// Where a pixel's channels start, or null if there is no such pixel.
  [[nodiscard]] TILETUNE_DEVICE typename Config::Output* address(const Pixel& pixel) const {
    bool inside = pixel.image < window_.batch;
    Index offset = pixel.image * window_.target.outer;
    TILETUNE_UNROLL
    for (int i = 0; i < 3; ++i) {
      inside = inside && pixel.at[i] < phase_.axes[i].target;
      offset += pixel.at[i] * phase_.axes[i].target_stride;
    }
    return inside ? target_ + offset : nullptr;
  }

  template <int Width>
  TILETUNE_DEVICE void write(typename Config::Output* pixel, int channel, tile::Line<float, Width> sums) const {
    const auto channels_of = [&](auto* first, auto stride) {
      return tile::project(first, tile::dimension(tile::axis<0>(), channels_, stride));
    };
    const tile::Point<1> at{channel};
    if (pixel != nullptr) {
      if constexpr (Config::bias) {
        sums = sums + channels_of(bias_, tile::Extent(window_.bias_stride)).template load<0, Width, true>(at);
      }
      channels_of(pixel, tile::Extent<Config::c_lines ? 1 : tile::dynamic>(window_.target.channel))
          .template store<0>(at, sums);
    }
  }

 private:
  const typename Config::Input* bias_;
  typename Config::Output* target_;
  const Window& window_;
  const Phase& phase_;
  int channels_;
};

}  // namespace tiletune::conv
