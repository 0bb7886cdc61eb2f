#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/tile/line_io.cuh"

// Kernels that do one thing as fast as a device can. Each ends in a store that never happens, but that the
// compiler cannot rule out.
namespace tiletune::measure {

constexpr float impossible_sum = -0x1.234p-20F;

template <class Config>
TILETUNE_KERNEL(256, 1)
empty() {}

/// Each unit reads `Config::lines` lines, and with `Config::copies` writes them too.
template <class Config>
TILETUNE_KERNEL(256, 1)
stream(const float* from, float* to) {
  constexpr int batch = 4;
  arch::units([&](int unit) {
    const Index step = Index{arch::unit_count()} * Config::line;
    // Far apart on the CPU, whose prefetcher does more for several streams than for one.
    const Index apart = step * (Config::lines / batch);
    Index at = (arch::cube_index() * step * Config::lines) + (unit * Config::line);
    tile::Line<float, Config::line> sums[batch] = {};
    for (int first = 0; first < Config::lines; first += batch, at += step) {
      TILETUNE_UNROLL
      for (int i = 0; i < batch; ++i) {
        sums[i] = sums[i] + tile::load_line<Config::line>(from + at + (i * apart));
      }
      TILETUNE_UNROLL
      for (int i = 0; i < (Config::copies ? batch : 0); ++i) {
        tile::store_line(to + at + (i * apart), sums[i]);
      }
    }
    const auto total = sums[0] + sums[1] + sums[2] + sums[3];
    TILETUNE_UNROLL
    for (int lane = 0; lane < Config::line; ++lane) {
      if (total.at[lane] == impossible_sum) {
        *to = 0;
      }
    }
  });
}

/// Each unit does `rounds` multiply-adds on each of `Config::chains` independent lines.
template <class Config>
TILETUNE_KERNEL(256, 1)
multiply_adds(float* sink, float factor, int rounds) {
  using Values = tile::Line<float, Config::line>;
  arch::units([&](int unit) {
    Values chains[Config::chains];
    TILETUNE_UNROLL
    for (int i = 0; i < Config::chains; ++i) {
      chains[i] = Values::splat(static_cast<float>(unit + i));
    }
    const Values factors = Values::splat(factor);
    for (int round = 0; round < rounds; ++round) {
      TILETUNE_UNROLL
      for (Values& chain : chains) {
        chain = tile::multiply_add(chain, factors, factors);
      }
    }
    Values total{};
    TILETUNE_UNROLL
    for (const Values& chain : chains) {
      total = total + chain;
    }
    if (total.at[0] == impossible_sum) {
      tile::store_line(sink, total);
    }
  });
}

}  // namespace tiletune::measure
