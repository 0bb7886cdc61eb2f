#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/matmul/views.cuh"

namespace tiletune::matmul {

constexpr int combine_units = 256;
constexpr int combine_line = 4;

template <bool Ragged, class View>
TILETUNE_DEVICE tile::Line<float, combine_line> sum_of_parts(const View& parts, const Point& first, int step, int end) {
  tile::Line<float, combine_line> sums{};
  for (auto split = static_cast<int>(first[Split]); split < end; split += step) {
    sums = sums + parts.template load<N, combine_line, Ragged>(first.with(Split, split));
  }
  return sums;
}

/// Adds up the parts of a split depth, [batch, split, m, n padded to a line], always in the same order.
/// Each of `Config::teams` teams of units takes every so-manyth part, and the first team adds their sums.
template <class Config>
TILETUNE_KERNEL(combine_units, 1)
combine(const float* parts, const typename Config::Input* bias, typename Config::Output* c, Shape shape) {
  using Sums = tile::Line<float, combine_line>;
  constexpr int team_size = combine_units / Config::teams;
  auto* team_sums = reinterpret_cast<float*>(arch::shared_memory());
  const int pitch = round_up(shape.n, combine_line);
  const auto point_of = [&](int unit) -> Point {
    const Index first = ((Index{arch::cube_index()} * team_size) + (unit % team_size)) * combine_line;
    return {first / shape.c_split, 0, first % shape.c_split / pitch, first % shape.c_split % pitch, 0};
  };

  arch::units([&](int unit) {
    const Point at = point_of(unit);
    const auto view = tile::project(parts + (at[Batch] * shape.splits * shape.c_split) + (at[M] * pitch),
                                    unbounded<Split>(tile::Extent(shape.c_split)),
                                    tile::dimension(tile::axis<N>(), shape.n, tile::Extent<1>()));
    if (at[Batch] < shape.batch) {
      const int team = unit / team_size;
      const bool whole = at[N] + combine_line <= shape.n;
      tile::store_line(team_sums + (unit * combine_line),
                       whole ? sum_of_parts<false>(view, at.with(Split, team), Config::teams, shape.splits)
                             : sum_of_parts<true>(view, at.with(Split, team), Config::teams, shape.splits));
    }
  });
  arch::sync_cube();
  arch::units([&](int unit) {
    const Point at = point_of(unit);
    if (unit < team_size && at[Batch] < shape.batch) {
      Sums sums{};
      for (int team = 0; team < Config::teams; ++team) {
        sums = sums + tile::load_line<combine_line>(team_sums + (((team * team_size) + unit) * combine_line));
      }
      Epilogue<Config>{bias, c, shape}.write(at, sums);
    }
  });
}

}  // namespace tiletune::matmul
