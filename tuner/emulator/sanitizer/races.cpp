#include <fmt/core.h>

#include "tuner/emulator/sanitizer/accessor.hpp"

// Holds an access against the history of each cell that it touches.
namespace tiletune::emulator {

void Accessor::add_read(Cell& cell, int lane) {
  // Whatever would race with this read races with one that nothing can be ordered after, or with a later one.
  if (const Stamp& last = cell.last(Cell::reads);
      last.cluster < oldest_ || !warp_.grid().is_out_of_reach(last.cluster)) {
    cell.add(Cell::reads, stamp_for(lane, false), [&](const Stamp& earlier) { return unordered(earlier, lane) == 0; });
  }
}

void Accessor::require_order(Cell& cell, Cell::List list, int lane, size_t offset, bool writes) const {
  if (const Stamp* rival = cell.find(list, [&](const Stamp& earlier) { return unordered(earlier, lane) != 0; })) {
    report_race(*rival, lane, offset, writes);
  }
}

void Accessor::check_read(Cell& cell, int lane, size_t offset) {
  // Unordered writes have the same bytes, so any one of them will do.
  const Stamp* seen =
      cell.find(Cell::writes, [&](const Stamp& write) { return unordered(write, lane) != write.lanes; });
  if (seen == nullptr && cell.has(Cell::writes)) {
    report_race(cell.last(Cell::writes), lane, offset, false);
  }
  const Grid& grid = warp_.grid();
  const auto object = [&](std::string_view kind, const Stamp& write, std::string_view how, std::string_view why) {
    warp_.fail(Status::wrong, kind, lane,
               fmt::format("{} {}, which {} wrote at {} {}", how, region_->describe(static_cast<int64_t>(offset)),
                           grid.who(write.epoch()), grid.where(write), why));
  };
  const auto is_of_this_launch = [&](const Stamp& one) {
    return one.writes && one.cluster >= grid.numbering().first_cluster;
  };
  for (const Cell::List list : {Cell::writes, Cell::strong}) {
    if (const Stamp* write = access_.is_non_coherent ? cell.find(list, is_of_this_launch) : nullptr) {
      object("stale read", *write, "reads",
             "in the same launch; __ldg and const __restrict__ read through a cache that misses such writes");
    }
  }
  const auto is_fenced = [&](const Stamp& write) {
    return write.cluster < oldest_ || actor_of(write.row) != Actor::thread ||
           warp_.order.is_proxy_fenced(write.epoch(), lane);
  };
  if (access_.through_async_proxy && region_->space == Space::shared && seen != nullptr &&
      cell.find(Cell::writes, is_fenced) == nullptr) {
    object("missing proxy fence", *seen, "lets a bulk copy or a wgmma read", "with no fence.proxy.async between them");
  }
  if (stamp_.strength != Strength::weak) {
    check_strong(cell, lane, offset, false, false);
    return;
  }
  if (const Stamp* rival =
          cell.find(Cell::strong, [&](const Stamp& one) { return one.writes && unordered(one, lane) != 0; })) {
    report_race(*rival, lane, offset, false);
  }
  remember_read(cell, lane);
}

void Accessor::check_write(Cell& cell, int lane, size_t offset, const std::byte* data, size_t width) {
  const auto changes_bytes = [&] { return std::memcmp(bytes_ + offset, data, width) != 0; };
  if (stamp_.strength != Strength::weak) {
    require_order(cell, Cell::writes, lane, offset, true);
    require_order(cell, Cell::reads, lane, offset, true);
    check_strong(cell, lane, offset, true, changes_bytes());
    return;
  }
  require_order(cell, Cell::strong, lane, offset, true);
  const Stamp* rival = cell.find(Cell::writes, [&](const Stamp& earlier) { return unordered(earlier, lane) != 0; });
  if (rival == nullptr) [[likely]] {
    require_order(cell, Cell::reads, lane, offset, true);
    cell.overwrite(stamp_for(lane, true));
    return;
  }
  if (changes_bytes()) {
    report_race(*rival, lane, offset, true);
  }
  require_order(cell, Cell::before, lane, offset, true);
  if (!joins(cell.last(Cell::writes), lane)) {
    cell.add(Cell::writes, stamp_for(lane, true), [](const Stamp& /*earlier*/) { return false; });
  }
}

/// PTX's term for two accesses that cannot race: each has the other's thread in its scope.
bool Accessor::is_morally_strong(const Stamp& earlier, int lane) const {
  const ThreadId other{.cluster = earlier.cluster,
                       .block = static_cast<uint8_t>(warp_of(earlier.row) / warp_.grid().warps_per_block())};
  return (earlier.strength == Strength::strong || stamp_.strength == Strength::strong) &&
         warp_.thread(lane).distance_to(other) <= std::min<Scope>(earlier.scope, stamp_.scope);
}

void Accessor::check_strong(Cell& cell, int lane, size_t offset, bool writes, bool changes_bytes) {
  const bool is_alone = region_->space == Space::shared && warp_.block().cluster->blocks.size() == 1;
  cell.has_narrow_scope() =
      cell.has_narrow_scope() || stamp_.strength != Strength::strong || (stamp_.scope != Scope::gpu && !is_alone);
  const auto races = [&](const Stamp& earlier) {
    const bool writes_same_bytes = earlier.writes && writes && !changes_bytes && stamp_.strength != Strength::strong;
    return (earlier.writes || writes) && !writes_same_bytes && !is_morally_strong(earlier, lane) &&
           unordered(earlier, lane) != 0;
  };
  if (const Stamp* rival = cell.has_narrow_scope() ? cell.find(Cell::strong, races) : nullptr) {
    report_race(*rival, lane, offset, writes);
  }

  if (writes && access_.draws_ticket) {
    // It has observed the updates before it, so whatever follows it follows them, even without a fence.
    cell.supersede(stamp_for(lane, true), [&](const Stamp& earlier) {
      return earlier.writes && earlier.is_update && is_morally_strong(earlier, lane);
    });
    return;
  }

  const auto is_alike = [&](const Stamp& other) {
    return other.strength == stamp_.strength && other.scope == stamp_.scope && other.is_update == stamp_.is_update;
  };
  Stamp& last = cell.last(Cell::strong);
  if (last.cluster >= oldest_ && is_alike(last) && last.writes == writes &&
      (joins(last, lane) || warp_.grid().is_out_of_reach(last.cluster))) {
    return;
  }
  cell.add(Cell::strong, stamp_for(lane, writes), [&](const Stamp& earlier) {
    return earlier.cluster < oldest_ || (is_alike(earlier) && (writes || !earlier.writes) &&
                                         (stamp_.scope == Scope::gpu || is_alone) && unordered(earlier, lane) == 0);
  });
}

void Accessor::report_race(const Stamp& earlier, int lane, size_t offset, bool writes) const {
  const Grid& grid = warp_.grid();
  const LaneMask rivals = unordered(earlier, lane);
  const bool is_at_site = has_lane(rivals, earlier.lane_at_site);
  const Epoch rival{
      .cluster = earlier.cluster, .lanes = is_at_site ? lane_bit(earlier.lane_at_site) : rivals, .row = earlier.row};
  const bool is_same_cluster = earlier.cluster == stamp_.cluster;
  const bool is_pending = is_same_cluster && actor_of(earlier.row) > Actor::barrier_init;
  const char* race = region_->space == Space::shared ? "race on shared memory" : "race on global memory";
  const char* missing = is_pending ? "wait and barrier" : (is_same_cluster ? "barrier" : "fence and atomic");
  warp_.fail(Status::wrong, is_pending ? "use of an asynchronous operation before its wait" : race, lane,
             fmt::format("{} {}, which {} {} {} {}, with no {} between them", writes ? "writes" : "reads",
                         region_->describe(static_cast<int64_t>(offset)), grid.who(rival),
                         earlier.writes ? "wrote" : "read", is_at_site ? "at" : "at or after", grid.where(earlier),
                         earlier.cluster < grid.numbering().first_cluster ? "griddepcontrol.wait" : missing));
}

}  // namespace tiletune::emulator
