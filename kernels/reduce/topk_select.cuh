#pragma once

#include "kernels/reduce/ranks.cuh"
#include "kernels/reduce/selection.cuh"
#include "kernels/tile/line_io.cuh"

// Top-k by a cube for each row, for any k.
namespace tiletune::reduce {

/// After the selector, shared memory holds the buffers of ranks.
constexpr int selector_bytes = round_up(static_cast<int>(sizeof(Selector)), 64);

/// The keys of a line at `position`. Past the end of the row they are `no_key`.
template <int Width, class T>
TILETUNE_DEVICE tile::Line<u32, Width> load_keys(const T* row, const Job& job, Index position) {
  using Keys = tile::Line<u32, Width>;
  if constexpr (simd && Width > 1) {
    if (position + Width <= job.length) {
      return keys_of(tile::load_line<Width>(row + position));
    }
    Keys keys{};
    for (int lane = 0; position + lane < job.length; ++lane) {
      keys.at[lane] = key_of(widen(row[position + lane]));
    }
    return keys;
  } else {
    const bool inside = position < job.length;
    const Keys keys = keys_of(tile::load_line_if<Width>(inside, row + (position * (Width > 1 ? 1 : job.along.x))));
    return tile::lanewise([=](auto key) { return inside ? key : no_key; }, keys);
  }
}

/// The ranks in `count` lines of a row, the ith of which starts at `start_of(i)`. Those below `bar` are left out.
template <class Config, class StartOf>
TILETUNE_DEVICE auto items_in(const typename Config::Input* row, const Job& job, Index count, u64 bar,
                              StartOf start_of) {
  return [=, &job, ranks = Ranks(job.length)](int unit, auto visit) {
    constexpr int loads = simd ? 1 : least(16 / Config::line, 4);
    bool wanted = true;
    for (Index first = unit; wanted && first < count; first += loads * Config::units) {
      tile::Line<u32, Config::line> keys[loads];
      Index starts[loads];
      TILETUNE_UNROLL
      for (int i = 0; i < loads; ++i) {
        starts[i] = first + (i * Config::units) < count ? start_of(first + (i * Config::units)) : job.length;
        keys[i] = load_keys<Config::line>(row, job, starts[i]);
      }
      TILETUNE_UNROLL
      for (int i = 0; i < loads; ++i) {
        if (ranks.of(tile::largest_lane(keys[i]), static_cast<u32>(starts[i])) >= bar) {
          TILETUNE_UNROLL_ON_GPU
          for (int lane = 0; lane < Config::line; ++lane) {
            if (const u64 rank = ranks.of(keys[i].at[lane], static_cast<u32>(starts[i] + lane)); rank >= bar) {
              wanted = visit(rank);
            }
          }
        }
      }
    }
  };
}

/// Radix selection over the whole row. `capacity` is at least k, in whole lines of ranks.
template <class Config>
TILETUNE_KERNEL(Config::units, 1)
topk_radix(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
           const __grid_constant__ Job job, u32 capacity) {
  const Place place = job.place_of<Config::rank>(arch::cube_index());
  auto& selector = *reinterpret_cast<Selector*>(arch::shared_memory());
  u64* chosen = Config::sorts_in_workspace ? reinterpret_cast<u64*>(workspace) + (Index{arch::cube_index()} * capacity)
                                           : reinterpret_cast<u64*>(arch::shared_memory() + selector_bytes);
  const auto items = items_in<Config>(x + place.x, job, ceil_div(job.length, Config::line),
                                      Ranks::lowest_of(no_key + 1), [](Index line) { return line * Config::line; });
  const u64 bar = job.length <= capacity ? 0 : selector.find_bar(items, static_cast<u32>(job.k), capacity);
  write_in_order<Config>({values, indices, workspace, job}, place, chosen,
                         selector.collect(items, bar, chosen, capacity));
}

/// The first of the threshold strategy's launches: the largest key in each group of `job.part_length` elements.
template <class Config>
TILETUNE_KERNEL(256, 1)
group_maxima(const typename Config::Input* x, typename Config::Output* /*values*/, u32* /*indices*/, u32* workspace,
             const __grid_constant__ Job job) {
  const int teams = arch::unit_count() / Config::team;
  const auto cubes_per_row = static_cast<u32>(ceil_div(job.parts, teams));
  const Index row = arch::cube_index() / cubes_per_row;
  const Index first_group = Index{arch::cube_index() % cubes_per_row} * teams;
  const auto* start = x + job.place_of<Config::rank>(row).x;
  arch::units([&](int unit) {
    const Index group = first_group + (unit / Config::team);
    const Index first = (group * job.part_length) + (unit % Config::team * Config::line);
    tile::Line<u32, Config::line> maxima{};
    TILETUNE_UNROLL
    for (int i = 0; i < Config::loads; ++i) {
      maxima = tile::lanewise([](auto a, auto b) { return a > b ? a : b; }, maxima,
                              load_keys<Config::line>(start, job, first + (i * Config::team * Config::line)));
    }
    u32 largest = tile::largest_lane(maxima);
#ifndef TILETUNE_CPU
    TILETUNE_UNROLL
    for (int distance = Config::team / 2; distance > 0; distance /= 2) {
      largest = greatest(largest, __shfl_xor_sync(whole_plane, largest, distance));
    }
#endif
    if (group < job.parts && unit % Config::team == 0) {
      workspace[(row * job.parts) + group] = largest;
    }
  });
}

/// The second. An element outside the k best groups has k elements above it, so only those groups are read again.
/// Groups are ranked as elements are, which bounds their number however many tie.
template <class Config>
TILETUNE_KERNEL(Config::units, 1)
topk_of_groups(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
               const __grid_constant__ Job job, u32 capacity) {
  const Place place = job.place_of<Config::rank>(arch::cube_index());
  const auto k = static_cast<u32>(job.k);
  auto& selector = *reinterpret_cast<Selector*>(arch::shared_memory());
  auto* chosen = reinterpret_cast<u64*>(arch::shared_memory() + selector_bytes);
  u64* groups = chosen + capacity;

  const Ranks group_ranks(job.parts);
  const u32* maxima = workspace + (arch::cube_index() * job.parts);
  const auto all_groups = [&](int unit, auto visit) {
    for (Index group = unit; group < job.parts; group += Config::units) {
      visit(group_ranks.of(maxima[group], static_cast<u32>(group)));
    }
  };
  // Few spare groups, because each is likely to bring one more element than the buffer needs.
  const u64 group_bar = selector.find_bar(all_groups, k, k + ((capacity - k) / 2));
  const u32 group_count = selector.collect(all_groups, group_bar, groups, capacity);

  constexpr int group_lines = Config::group / Config::line;
  const auto items_from = [&](u64 bar) {
    return items_in<Config>(x + place.x, job, Index{group_count} * group_lines, bar, [=](Index line) {
      return (Index{group_ranks.position(groups[line / group_lines])} * Config::group) +
             (line % group_lines * Config::line);
    });
  };
  u64 bar = Ranks::lowest_of(greatest(Ranks::key(group_bar), no_key + 1));
  u32 count = selector.collect(items_from(bar), 0, chosen, capacity);
  if (count > capacity) {
    // Tied or sorted rows bring too many. The kth of any of them is a bar too, and a high one if they come from
    // the best groups.
    sort_ranks<Config::rank_line>(groups, group_count);
    selector.collect(items_from(bar), 0, chosen, capacity);
    sort_ranks<Config::rank_line>(chosen, capacity);
    bar = chosen[k - 1];
    count = selector.collect(items_from(bar), 0, chosen, capacity);
  }
  if (count > capacity) {
    count = selector.collect(items_from(bar), selector.find_bar(items_from(bar), k, capacity), chosen, capacity);
  }
  write_in_order<Config>({values, indices, workspace, job}, place, chosen, count);
}

}  // namespace tiletune::reduce
