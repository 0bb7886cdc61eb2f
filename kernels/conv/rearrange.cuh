#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/conv/window.cuh"
#include "kernels/tile/line_io.cuh"

// Moves tensors between any strides, before and after the main launch.
namespace tiletune::conv {

constexpr int rearrange_units = 256;
constexpr int most_moved_axes = 7;

struct MovedAxis {
  Divisor extent;
  int lanes;  ///< How far a step moves along the axis that lines run along.
  Index from;
  Index to;
};

struct Move {
  MovedAxis axes[most_moved_axes];  ///< The fastest first.
  int count;
  /// For a copy, the extent and the source's stride along the lines. For a sum, those of the parts.
  int extent;
  Index stride;

  struct Place {
    Index from;
    Index to;
    int lane;
  };

  template <int Rank>
  [[nodiscard]] TILETUNE_DEVICE Place place_of(int index) const {
    Place place{};
    TILETUNE_UNROLL
    for (int i = 0; i < Rank; ++i) {
      const int at = axes[i].extent.take(index);
      place = {place.from + (at * axes[i].from), place.to + (at * axes[i].to), place.lane + (at * axes[i].lanes)};
    }
    return place;
  }
};

/// Each unit writes one line, padded with zeros.
template <class Config>
TILETUNE_KERNEL(rearrange_units, 1)
copy_lines(const typename Config::Input* from, typename Config::Output* to, const __grid_constant__ Move move) {
  arch::units([&](int unit) {
    const Index index = (Index{arch::cube_index()} * rearrange_units) + unit;
    if (index >= move.count) {
      return;
    }
    const Move::Place place = move.place_of<Config::rank>(static_cast<int>(index));
    if (simd && move.stride == 1 && place.lane + Config::line <= move.extent) {
      tile::store_line(to + place.to, tile::load_line<Config::line>(from + place.from));
      return;
    }
    tile::Line<float, Config::line> line{};
    TILETUNE_UNROLL
    for (int lane = 0; lane < Config::line; ++lane) {
      line.at[lane] =
          tile::load_line_if<1>(place.lane + lane < move.extent, from + place.from + (lane * move.stride)).at[0];
    }
    tile::store_line(to + place.to, line);
  });
}

#ifdef TILETUNE_CPU

/// Adds up the parts of a weight gradient, always in the same order, for a run along the fastest axis at a time.
template <class Config>
void sum_parts(const float* parts, typename Config::Output* to, const Move move) {
  const MovedAxis& axis = move.axes[0];
  const Index end = least((Index{arch::cube_index()} + 1) * rearrange_units, move.count);
  for (Index index = Index{arch::cube_index()} * rearrange_units; index < end;) {
    const Move::Place place = move.place_of<Config::rank>(static_cast<int>(index));
    const Index run = least(axis.extent.value() - (index % axis.extent.value()), end - index);
    float sums[rearrange_units];
    for (int part = 0; part < move.extent; ++part) {
      for (Index i = 0; i < run; ++i) {
        sums[i] = (part > 0 ? sums[i] : 0) + parts[place.from + (part * move.stride) + (i * axis.from)];
      }
    }
    for (Index i = 0; i < run; ++i) {
      to[place.to + (i * axis.to)] = narrow<typename Config::Output>(sums[i]);
    }
    index += run;
  }
}

#else

/// Adds up the parts of a weight gradient, always in the same order. `Config::teams` units share each element's parts.
template <class Config>
TILETUNE_KERNEL(rearrange_units, 1)
sum_parts(const float* parts, typename Config::Output* to, const __grid_constant__ Move move) {
  constexpr int team_size = rearrange_units / Config::teams;
  auto* sums = reinterpret_cast<float*>(arch::shared_memory());
  const Index first = Index{arch::cube_index()} * team_size;
  arch::units([&](int unit) {
    if (const Index index = first + (unit % team_size); index < move.count) {
      const float* own = parts + move.place_of<Config::rank>(static_cast<int>(index)).from;
      float sum = 0;
      for (int part = unit / team_size; part < move.extent; part += Config::teams) {
        sum += own[part * move.stride];
      }
      sums[unit] = sum;
    }
  });
  arch::sync_cube();
  arch::for_each_index(least(move.count - first, team_size), [&](Index element) {
    float sum = 0;
    for (int team = 0; team < Config::teams; ++team) {
      sum += sums[(team * team_size) + element];
    }
    to[move.place_of<Config::rank>(static_cast<int>(first + element)).to] = narrow<typename Config::Output>(sum);
  });
}

#endif

}  // namespace tiletune::conv
