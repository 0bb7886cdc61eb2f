#pragma once

#include "kernels/arch/target.cuh"

namespace tiletune::reduce {

/// A CPU core reads memory about a third faster in a few streams than in one, and prefetching does not make up for it.
/// Covers most of a run of items with `body(first, apart)`, which takes `Streams` of them, and returns how many.
template <int Streams, int ItemBytes, class Body>
TILETUNE_DEVICE Index read_in_streams(Index count, Body body) {
  constexpr Index shortest = ceil_div(2048, ItemBytes);
  constexpr Index longest = 9 * shortest;
  Index done = 0;
  while (count - done >= Streams * shortest) {
    const Index apart = least((count - done) / Streams, longest);
    TILETUNE_NO_UNROLL
    for (Index i = 0; i < apart; ++i) {
      body(done + i, apart);
    }
    done += Streams * apart;
  }
  return done;
}

}  // namespace tiletune::reduce
