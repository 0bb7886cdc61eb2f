#pragma once

#include "kernels/reduce/ranks.cuh"
#include "kernels/reduce/stream.cuh"

// Top-k on the CPU. A contiguous row is cut into blocks of `Config::group` lines, and each lane of a block is a group,
// so that finding the groups' maxima never crosses lanes. Only groups that reach a bar are read again.
namespace tiletune::reduce {

/// A cube's scratch space, in the order in which it lies.
struct SieveRoom {
  Index ranks;   ///< Twice k, a block and two lines.
  Index teams;   ///< Lines of the maxima of several groups: at least k lanes, and no more than there are blocks.
  Index blocks;  ///< Lines of the maxima of groups.

  [[nodiscard]] constexpr Index bytes(int line) const { return (ranks * 8) + ((teams + blocks) * line * 4); }
};

/// A value that k lanes of these lines reach, and unless they tie, not many more.
template <class T, int Width>
inline T bar_for(Index k, const tile::Line<T, Width>* lines, Index count) {
  tile::Line<T, Width> lowest = lines[0];
  tile::Line<T, Width> highest = lines[0];
  for (Index i = 1; i < count; ++i) {
    lowest.at = lines[i].at < lowest.at ? lines[i].at : lowest.at;
    highest.at = lines[i].at > highest.at ? lines[i].at : highest.at;
  }
  T low = tile::fold_lanes(lowest, [](auto a, auto b) { return a < b ? a : b; });
  T high = tile::largest_lane(highest);
  for (Index reached = count * Width; low < high && reached > k + (k / 8);) {
    const T middle = high - ((high - low) / 2);
    tile::Line<T, Width> counts{};
    for (Index i = 0; i < count; ++i) {
      counts.at += lines[i].at >= middle ? T{1} : T{0};
    }
    const Index above = tile::fold_lanes(counts, [](auto a, auto b) { return a + b; });
    reached = above >= k ? above : reached;
    low = above >= k ? middle : low;
    high = above >= k ? high : middle - 1;
  }
  return low;
}

template <class Config>
class Sieve {
 public:
  using Input = typename Config::Input;

  Sieve(const Job& job, const SieveRoom& room)
      : k_(job.k),
        length_(job.length),
        ranks_(job.length),
        room_(room),
        chosen_(reinterpret_cast<u64*>(arch::shared_memory())),
        teams_(reinterpret_cast<Keys*>(chosen_ + room.ranks)),
        maxima_(teams_ + room.teams) {}

  void select(const Input* row, const Outputs<Config>& outputs, const Place& place) {
    find_maxima(row);
    form_teams();
    bar_ = bar_for(k_, teams_, room_.teams);
    count_ = 0;
    for (Index block = 0; block < room_.blocks; ++block) {
      const Index first = block * block_size;
      for (u32 lanes = reaching(maxima_[block]); lanes != 0; lanes &= lanes - 1) {
        take_group(row, first + __builtin_ctz(lanes));
      }
      thin_out_if_crowded();
    }
    for (Index position = room_.blocks * block_size; position < length_; ++position) {
      const u32 key = key_of(widen(row[position]));
      chosen_[count_] = ranks_.of(key, static_cast<u32>(position));
      count_ += key >= bar_ ? 1 : 0;
    }
    thin_out_if_crowded();
    write_in_order(outputs, place, chosen_, count_);
  }

 private:
  static constexpr int line = Config::line;
  static constexpr int block_size = Config::group * line;
  static constexpr int streams = 4;
  using Keys = tile::Line<u32, line>;
  using Values = tile::Line<float, line>;

  void find_maxima(const Input* row) {
    const auto take = [&]<int Blocks>(Index first, Index apart) {
      Values largest[Blocks];
      TILETUNE_UNROLL
      for (int i = 0; i < Config::group * Blocks; ++i) {
        const Values values =
            tile::load_line<line>(row + ((first + (i % Blocks * apart)) * block_size) + (i / Blocks * line));
        largest[i % Blocks].at = i < Blocks ? values.at : larger(largest[i % Blocks].at, values.at);
      }
      TILETUNE_UNROLL
      for (int i = 0; i < Blocks; ++i) {
        maxima_[first + (i * apart)] = keys_of(largest[i]);
      }
    };
    Index block = read_in_streams<streams, block_size * sizeof(Input)>(
        room_.blocks, [&](Index first, Index apart) { take.template operator()<streams>(first, apart); });
    for (; block < room_.blocks; ++block) {
      take.template operator()<1>(block, 0);
    }
  }

  /// Every so-manyth block joins the same line of teams, so that the best blocks of a sorted row join different ones.
  void form_teams() {
    for (Index team = 0; team < room_.teams; ++team) {
      Keys best = maxima_[team];
      for (Index block = team + room_.teams; block < room_.blocks; block += room_.teams) {
        best.at = maxima_[block].at > best.at ? maxima_[block].at : best.at;
      }
      teams_[team] = best;
    }
  }

  /// A bit for each lane that reaches the bar.
  [[nodiscard]] u32 reaching(const Keys& keys) const {
    Keys bits{};
    TILETUNE_UNROLL
    for (int lane = 0; lane < line; ++lane) {
      bits.at[lane] = 1U << lane;
    }
    return tile::fold_lanes(Keys{keys.at >= bar_ ? bits.at : 0}, [](auto a, auto b) { return a | b; });
  }

  void take_group(const Input* row, Index first) {
    constexpr int held = least(Config::group, line);
    TILETUNE_UNROLL
    for (int part = 0; part < Config::group; part += held) {
      Values values{};
      TILETUNE_UNROLL
      for (int lane = 0; lane < held; ++lane) {
        values.at[lane] = widen(row[first + ((part + lane) * line)]);
      }
      const Keys keys = keys_of(values);
      for (u32 lanes = reaching(keys) & ((1U << held) - 1); lanes != 0; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        chosen_[count_++] = ranks_.of(keys.at[lane], static_cast<u32>(first + ((part + lane) * line)));
      }
    }
  }

  /// Tied or sorted rows bring too many. All later elements lose a tie with those that stay.
  void thin_out_if_crowded() {
    constexpr int width = Config::rank_line;
    if (count_ < (2 * k_) + width) {
      return;
    }
    const u64 bar = bar_for(k_, reinterpret_cast<const RankLine<width>*>(chosen_), count_ / width);
    u32 kept = 0;
    for (u32 i = 0; i < count_; ++i) {
      const u64 rank = chosen_[i];
      chosen_[kept] = rank;
      kept += rank >= bar ? 1 : 0;
    }
    count_ = kept;
    bar_ = Ranks::key(bar) + 1;
  }

  Index k_;
  Index length_;
  Ranks ranks_;
  SieveRoom room_;
  u64* chosen_;
  Keys* teams_;
  Keys* maxima_;
  u32 bar_ = no_key;
  u32 count_ = 0;
};

template <class Config>
TILETUNE_KERNEL(1, 1)
topk_sieve(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
           const Job job, const SieveRoom room) {
  Sieve<Config> sieve(job, room);
  arch::units([&](int unit) {
    if (const Index row = (Index{arch::cube_index()} * arch::unit_count()) + unit; row < job.rows) {
      const Place place = job.place_of<Config::rank>(row);
      sieve.select(x + place.x, {values, indices, workspace, job}, place);
    }
  });
}

}  // namespace tiletune::reduce
