#pragma once

#include "kernels/tile/line.cuh"
#ifdef TILETUNE_CPU
#include "kernels/arch/entry.cuh"
#endif

// Moves between the lanes of lines. The patterns must be constants once loops are unrolled.
namespace tiletune::tile {

/// Lane i of the result is lane `source_of(i)` of `low` followed by `high`.
template <class T, int Width, class SourceOf>
TILETUNE_DEVICE Line<T, Width> shuffled(const Line<T, Width>& low, const Line<T, Width>& high, SourceOf source_of) {
#ifdef TILETUNE_CPU
  if constexpr (Width > 1) {
    // Set lane by lane, the pattern would be built at run time.
    return [&]<int... Lane>(arch::Indices<Lane...> /*lanes*/) -> Line<T, Width> {
      using Sources = typename Lanes<Choice<sizeof(T) == 8, Index, int>, Width>::Type;
      return {__builtin_shuffle(low.at, high.at, Sources{source_of(Lane)...})};
    }(arch::indices_below<Width>());
  }
#endif
  Line<T, Width> result{};
  TILETUNE_UNROLL
  for (int lane = 0; lane < Width; ++lane) {
    result.at[lane] = (source_of(lane) < Width ? low : high).at[source_of(lane) % Width];
  }
  return result;
}

/// Lanes whose numbers differ in just these bits change places.
template <class T, int Width>
TILETUNE_DEVICE Line<T, Width> swapped(const Line<T, Width>& line, int bits) {
  return shuffled(line, line, [=](int lane) { return lane ^ bits; });
}

/// Combines all lanes by a `function` that suits `lanewise`.
template <class T, int Width, class Function>
TILETUNE_DEVICE T fold_lanes(Line<T, Width> line, Function function) {
  TILETUNE_UNROLL
  for (int distance = Width / 2; distance > 0; distance /= 2) {
    line = lanewise(function, line, swapped(line, distance));
  }
  return line.at[0];
}

template <class T, int Width>
TILETUNE_DEVICE T largest_lane(const Line<T, Width>& line) {
  return fold_lanes(line, [](auto a, auto b) { return a > b ? a : b; });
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
