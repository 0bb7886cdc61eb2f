#pragma once

#include "kernels/tile/line.cuh"

namespace tiletune::tile {

/// Lane i of the result is lane `source_of(i)` of `low` followed by `high`.
template <class T, int Width, class SourceOf>
inline Line<T, Width> shuffled(const Line<T, Width>& low, const Line<T, Width>& high, SourceOf source_of) {
  typename Lanes<Choice<sizeof(T) == 8, Index, int>, Width>::Type sources{};
  TILETUNE_UNROLL
  for (int lane = 0; lane < Width; ++lane) {
    sources[lane] = source_of(lane);
  }
  return {__builtin_shuffle(low.at, high.at, sources)};
}

/// Transposes a square of the CPU's vectors. Shuffles are cheapest within a quad of lanes, or of whole quads.
template <class T, int Width>
inline void transpose(Line<T, Width> (&lines)[Width]) {
  const auto exchange = [&](int distance, auto source_of) {
    TILETUNE_UNROLL
    for (int i = 0; i < Width; ++i) {
      if ((i & distance) == 0) {
        const Line<T, Width> low = lines[i];
        const Line<T, Width> high = lines[i + distance];
        lines[i] = shuffled(low, high, [&](int lane) { return source_of(lane, 0); });
        lines[i + distance] = shuffled(low, high, [&](int lane) { return source_of(lane, 1); });
      }
    }
  };
  const auto interleave = [](int lane, int half) {
    return (lane % 2 * Width) + (lane & ~3) + (2 * half) + (lane % 4 / 2);
  };
  exchange(2, interleave);
  exchange(1, interleave);
  TILETUNE_UNROLL
  for (int distance = 4; distance < Width; distance *= 2) {
    exchange(distance, [=](int lane, int half) {
      return ((lane & distance) != 0 ? Width : 0) + (lane & ~distance) + (half * distance);
    });
  }
}

}  // namespace tiletune::tile
