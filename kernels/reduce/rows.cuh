#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/reduce/outputs.cuh"
#include "kernels/reduce/stream.cuh"
#include "kernels/tile/line_io.cuh"

// Lines along the axis. A team is one unit, a part of a plane, a plane, or the whole cube.
namespace tiletune::reduce {

/// The team's first member gets the result.
template <int Team, class Config>
TILETUNE_DEVICE Fold<Config> merge_team(Fold<Config> fold) {
#ifndef TILETUNE_CPU
  TILETUNE_UNROLL
  for (int distance = least(Team, plane_size) / 2; distance > 0; distance /= 2) {
    fold.merge({.values = {__shfl_xor_sync(whole_plane, fold.values.at[0], distance)},
                .positions = {Config::indexed ? __shfl_xor_sync(whole_plane, fold.positions.at[0], distance) : 0}});
  }
  if constexpr (Team > plane_size) {
    auto* planes = reinterpret_cast<Fold<Config>*>(arch::shared_memory());
    if (arch::lane_index() == 0) {
      planes[arch::plane_index()] = fold;
    }
    arch::sync_cube();
    if (arch::plane_index() == 0) {
      fold = merge_team<Team / plane_size>(planes[arch::lane_index() % (Team / plane_size)]);
    }
  }
#endif
  return fold;
}

/// One member's share of `count` whole lines, the first of which is at `position` in its row.
template <class Config>
TILETUNE_DEVICE Fold<Config> fold_lines(const typename Config::Input* first, Index step, Index count, Index position,
                                        int member) {
  // The CPU needs several chains to hide the latency of one operation, where a GPU has other planes.
  constexpr int chains = simd ? Config::loads : 1;
  Fold<Config, Config::line> folds[chains];
  const auto add_round = [&]<bool Masked>(Index start, Index apart = Config::team) {
    tile::Line<float, Config::line> lines[Config::loads];
    TILETUNE_UNROLL
    for (int i = 0; i < Config::loads; ++i) {
      const Index line = start + (i * apart);
      lines[i] = tile::load_line_if<Config::line>(!Masked || line < count, first + (line * step));
    }
    TILETUNE_UNROLL
    for (int i = 0; i < Config::loads; ++i) {
      if (const Index line = start + (i * apart); !Masked || line < count) {
        folds[i % chains].add(lines[i], static_cast<u32>(position + (line * Config::line)));
      }
    }
  };
  Index start = member;
  if constexpr (chains > 1) {
    start = read_in_streams<chains, sizeof(*first) * Config::line>(
        count, [&](Index line, Index apart) { add_round.template operator()<false>(line, apart); });
  }
  TILETUNE_NO_UNROLL
  for (; start + ((Config::loads - 1) * Config::team) < count; start += Config::loads * Config::team) {
    add_round.template operator()<false>(start);
  }
  if (start < count) {
    add_round.template operator()<true>(start);
  }
  TILETUNE_UNROLL
  for (int i = 1; i < chains; ++i) {
    folds[0].merge(folds[i]);
  }
  return folds[0].across_lanes();
}

/// A contiguous row may start anywhere: the elements before its first aligned line and after its last go singly.
template <class Config>
TILETUNE_DEVICE Fold<Config> fold_part(const typename Config::Input* row, Index step, Index begin, Index end,
                                       int member) {
  if constexpr (Config::line == 1) {
    return fold_lines<Config>(row + (begin * step), step, end - begin, begin, member);
  } else {
    const u64 misplaced = simd ? 0 : -(reinterpret_cast<u64>(row + begin) / sizeof(*row)) % Config::line;
    const auto head = static_cast<int>(least(static_cast<Index>(misplaced), end - begin));
    const Index lines = (end - begin - head) / Config::line;
    const auto singles = static_cast<int>(end - begin - (lines * Config::line));
    Fold<Config> fold;
    for (int i = member; i < singles; i += Config::team) {
      const Index position = i < head ? begin + i : end - singles + i;
      fold.add(tile::load_line<1>(row + position), static_cast<u32>(position));
    }
    if (lines > 0) {
      fold.merge(fold_lines<Config>(row + begin + head, Config::line, lines, begin + head, member));
    }
    return fold;
  }
}

template <class Config>
TILETUNE_KERNEL(Config::units, 1)
rows(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
     const __grid_constant__ Job job) {
  arch::units([&](int unit) {
    const Index team = (Index{arch::cube_index()} * (arch::unit_count() / Config::team)) + (unit / Config::team);
    const Index row = job.parts == 1 ? team : team / job.parts;
    const Index part = team - (row * job.parts);
    const Place place = job.place_of<Config::rank>(row);
    const Index begin = part * job.part_length;
    const Index end = row < job.rows ? least(begin + job.part_length, job.length) : begin;
    const Fold<Config> fold =
        merge_team<Config::team>(fold_part<Config>(x + place.x, job.along.x, begin, end, unit % Config::team));
    if (row < job.rows && unit % Config::team == 0) {
      Outputs<Config>{values, indices, workspace, job}.deliver(place, row, part, fold);
    }
  });
}

/// Merges the parked parts of each row, always in the same order.
template <class Config>
TILETUNE_KERNEL(256, 1)
merge_parts(const typename Config::Input* /*x*/, typename Config::Output* values, u32* indices, u32* workspace,
            const __grid_constant__ Job job) {
  const Outputs<Config> outputs{values, indices, workspace, job};
  arch::units([&](int unit) {
    const Index row = (Index{arch::cube_index()} * (arch::unit_count() / Config::team)) + (unit / Config::team);
    Fold<Config> fold;
    for (Index part = unit % Config::team; row < job.rows && part < job.parts; part += Config::team) {
      fold.merge(outputs.parked(row, part));
    }
    fold = merge_team<Config::team>(fold);
    if (row < job.rows && unit % Config::team == 0) {
      outputs.finish(job.place_of<Config::rank>(row), fold);
    }
  });
}

}  // namespace tiletune::reduce
