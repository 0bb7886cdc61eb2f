#pragma once

#include "kernels/tile/line_io.cuh"

namespace tiletune::reduce {

/// One element from each of `Config::line` neighbouring rows, of which `present` exist. On a GPU such lines are
/// contiguous and whole. The CPU also gathers them.
template <class Config>
TILETUNE_DEVICE tile::Line<float, Config::line> load_across(const typename Config::Input* first, Index stride,
                                                            Index present) {
  if constexpr (simd && Config::line > 1) {
    if (stride == 1 && present >= Config::line) {
      return tile::load_line<Config::line>(first);
    }
    tile::Line<float, Config::line> line{};
    if (present > 0) {
      TILETUNE_UNROLL
      for (int lane = 0; lane < Config::line; ++lane) {
        line.at[lane] = widen(first[least(lane, present - 1) * stride]);
      }
    }
    return line;
  } else {
    return tile::load_line_if<Config::line>(present > 0, first);
  }
}

}  // namespace tiletune::reduce
