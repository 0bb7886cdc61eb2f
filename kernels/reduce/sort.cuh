#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/tile/shuffle.cuh"

// A bitonic sort, largest first, by a whole cube. The CPU sorts lines of several ranks. The first step of each merge
// pairs its two runs end to end, so all are sorted the same way, and a pair that reaches past the end can be left out.
namespace tiletune::reduce {

template <int Width>
using RankLine = tile::Line<u64, Width>;

/// The steps within a line, from pairs `distance` lanes apart down to neighbours.
template <int Width>
TILETUNE_DEVICE void merge_lanes(RankLine<Width>& line, int distance, bool end_to_end) {
  if constexpr (Width > 1) {
    TILETUNE_UNROLL
    for (int apart = Width / 2; apart > 0; apart /= 2) {
      if (apart <= distance) {
        const auto other = tile::swapped(line, end_to_end && apart == distance ? (2 * apart) - 1 : apart).at;
        const auto is_larger = line.at > other;
        line = tile::shuffled<u64, Width>({is_larger ? line.at : other}, {is_larger ? other : line.at},
                                          [=](int lane) { return (lane & apart) == 0 ? lane : lane + Width; });
      }
    }
  }
}

/// A step between lines `distance` apart.
template <bool EndToEnd, int Width>
TILETUNE_DEVICE void merge_lines(RankLine<Width>* lines, Index count, Index distance) {
  constexpr int reversal = EndToEnd ? Width - 1 : 0;
  arch::for_each_index(((count + (2 * distance) - 1) & -(2 * distance)) / 2, [&](Index pair) {
    const Index low = (2 * pair) - (pair & (distance - 1));
    const Index high = low ^ (EndToEnd ? (2 * distance) - 1 : distance);
    if (high < count) {
      const RankLine<Width> first = lines[low];
      const RankLine<Width> second = tile::swapped(lines[high], reversal);
      lines[low] = tile::lanewise([](auto a, auto b) { return a > b ? a : b; }, first, second);
      lines[high] =
          tile::swapped(tile::lanewise([](auto a, auto b) { return a > b ? b : a; }, first, second), reversal);
    }
  });
  arch::sync_cube();
}

/// The buffer must be aligned to a line, and have room for a whole last one.
template <int Width>
TILETUNE_DEVICE void sort_ranks(u64* ranks, u32 count) {
  auto* lines = reinterpret_cast<RankLine<Width>*>(ranks);
  const Index size = ceil_div(Index{count}, Width);
  for (Index i = count; i < size * Width; ++i) {
    ranks[i] = 0;
  }
  for (Index i = 0; Width > 1 && i < size; ++i) {
    TILETUNE_UNROLL
    for (int distance = 1; distance < Width; distance *= 2) {
      merge_lanes(lines[i], distance, true);
    }
  }
  for (Index half = 1; half < size; half *= 2) {
    merge_lines<true>(lines, size, half);
    for (Index distance = half / 2; distance > 0; distance /= 2) {
      merge_lines<false>(lines, size, distance);
    }
    for (Index i = 0; Width > 1 && i < size; ++i) {
      merge_lanes(lines[i], Width / 2, false);
    }
  }
}

}  // namespace tiletune::reduce
