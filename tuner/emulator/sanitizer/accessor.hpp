#pragma once

#include <cstring>

#include "tuner/emulator/grid.hpp"

namespace tiletune::emulator {

/// How one instruction accesses memory.
struct Access {
  Space space = Space::generic;
  Actor actor = Actor::thread;
  Strength strength = Strength::weak;
  Scope scope = Scope::gpu;
  bool through_async_proxy = false;
  bool is_non_coherent = false;  ///< ld.global.nc
  bool is_update = false;        ///< A read-modify-write.
  bool draws_ticket = false;
};

/// Checked bytes.
struct Place {
  Region* region;
  size_t offset;
  std::byte* bytes;
  std::byte* written;  ///< Null if all are.

  [[nodiscard]] bool is_written(size_t count) const {
    uint64_t all = UINT64_MAX;
    for (size_t at = 0; written != nullptr && at < count; at += sizeof all) {
      uint64_t word = UINT64_MAX;
      std::memcpy(&word, written + at, std::min(count - at, sizeof word));
      all &= word;
    }
    return all == UINT64_MAX;
  }

  /// The unwritten bits among up to 8 bytes.
  [[nodiscard]] uint64_t marks(size_t first, size_t count) const {
    uint64_t word = UINT64_MAX;
    std::memcpy(&word, written + first, count);
    return ~word;
  }
};

/// Every access to memory goes through one of these, which checks its bounds, its alignment and its order.
class Accessor {
 public:
  Accessor(Warp& warp, const Access& access) : Accessor(warp, access, warp.order.epoch(access.actor, 0)) {}
  /// For asynchronous work that ends at `epoch`. With no lanes in it, each access is its own lane's.
  Accessor(Warp& warp, const Access& access, const Epoch& epoch)
      : warp_(warp),
        access_(access),
        stamp_{.cluster = epoch.cluster,
               .clock = epoch.clock,
               .site = warp.instruction().site,
               .row = epoch.row,
               .strength = access.strength,
               .scope = access.scope,
               .is_update = access.is_update},
        lanes_(epoch.lanes),
        address_mask_(window_of(access.space) != 0 ? UINT32_MAX : UINT64_MAX) {}

  /// Checks bounds and alignment alone.
  Place locate(int lane, uint64_t address, size_t bytes, size_t alignment, bool writes) {
    address &= address_mask_;
    if (address - base_ >= size_ || size_ - (address - base_) < bytes || (address & (alignment - 1)) != 0)
        [[unlikely]] {
      find(lane, address, bytes, alignment, writes);
    }
    if (visited_ != nullptr) [[unlikely]] {
      note_visit(lane);
    }
    const size_t offset = address - base_;
    const size_t at = offset + (lane * lane_stride_);
    return {.region = region_,
            .offset = offset,
            .bytes = bytes_ + at,
            .written = written_ != nullptr ? written_ + at : nullptr};
  }

  Place read(int lane, uint64_t address, size_t bytes, size_t alignment) {
    const Place place = locate(lane, address, bytes, alignment, false);
    check_read(lane, place, bytes);
    return place;
  }

  /// For a place that has just been located.
  void check_read(int lane, const Place& place, size_t bytes) {
    if (!is_watched_) {
      return;
    }
    const bool is_plain = stamp_.strength == Strength::weak && !access_.through_async_proxy && !access_.is_non_coherent;
    region_->shadow.for_each(place.offset, bytes, [&](Cell& cell, size_t offset, size_t /*width*/) {
      if (is_plain && !cell.has(Cell::strong) && unordered(cell.last(Cell::writes), lane) == 0) [[likely]] {
        remember_read(cell, lane);
      } else {
        check_read(cell, lane, offset);
      }
    });
  }

  /// `marks` has the bits of `data` that are undefined, which come from `origin`. It is null if there are none.
  void write(int lane, const Place& place, const std::byte* data, size_t bytes, const std::byte* marks = nullptr,
             const Origin& origin = {}) {
    if (!region_->writable) [[unlikely]] {
      report_write_to_input(lane, place);
    }
    if (is_watched_) {
      region_->shadow.for_each(place.offset, bytes, [&](Cell& cell, size_t offset, size_t width) {
        check_write(cell, lane, offset, data + (offset - place.offset), width);
      });
    }
    if (std::memcmp(place.bytes, data, bytes) != 0) {
      std::memcpy(place.bytes, data, bytes);
      warp_.grid().note_progress();
    }
    if (marks != nullptr) [[unlikely]] {
      write_marks(place, marks, bytes, origin);
    } else if (place.written != nullptr) {
      std::memset(place.written, 0xFF, bytes);
    }
  }

  /// Writes up to 16 bytes: the `present` ones that another accessor has read, with their marks, and then zeros.
  void copy(int lane, const Place& to, const Place& from, size_t present, size_t bytes) {
    if (present == bytes && from.is_written(bytes)) [[likely]] {
      write(lane, to, from.bytes, bytes);
    } else {
      copy_partly(lane, to, from, present, bytes);
    }
  }

  /// Where the unwritten bits among these come from.
  [[nodiscard]] Origin origin_of(int lane, const Place& place, size_t bytes) const;

  /// For volatile accesses, whose strength depends on the space that they turn out to be in.
  void set_strength(Strength strength) { stamp_.strength = strength; }
  /// The block whose shared memory was last located.
  [[nodiscard]] Block& owner() const { return visited_ != nullptr ? *visited_ : warp_.block(); }

 private:
  void find(int lane, uint64_t address, size_t bytes, size_t alignment, bool writes);
  Regions* regions_for(int lane, uint64_t& address);
  Regions* shared_regions(int lane, uint64_t& address);
  void note_visit(int lane);
  void copy_partly(int lane, const Place& to, const Place& from, size_t present, size_t bytes);
  void write_marks(const Place& place, const std::byte* marks, size_t bytes, const Origin& origin);
  [[noreturn]] void report_write_to_input(int lane, const Place& place) const;

  /// The lanes of an earlier access that this lane is not ordered after.
  [[nodiscard]] LaneMask unordered(const Stamp& earlier, int lane) const {
    return earlier.cluster < oldest_ ? 0 : earlier.lanes & ~warp_.order.knowledge(lane).passed(earlier.epoch());
  }

  [[nodiscard]] Stamp stamp_for(int lane, bool writes) const {
    Stamp stamp = stamp_;
    stamp.lanes = lanes_ != 0 ? lanes_ : lane_bit(lane);
    stamp.lane_at_site = first_lane(stamp.lanes);
    stamp.writes = writes;
    return stamp;
  }

  /// Adds the lane to the last stamp of a list, if that is of the same epoch.
  bool joins(Stamp& last, int lane) const {
    const bool is_same = last.clock == stamp_.clock && last.row == stamp_.row && last.cluster == stamp_.cluster;
    last.lanes |= !is_same ? 0 : (lanes_ != 0 ? lanes_ : lane_bit(lane));
    return is_same;
  }

  void remember_read(Cell& cell, int lane) {
    if (!joins(cell.last(Cell::reads), lane)) {
      add_read(cell, lane);
    }
  }

  // In races.cpp.
  void add_read(Cell& cell, int lane);
  void check_read(Cell& cell, int lane, size_t offset);
  void check_write(Cell& cell, int lane, size_t offset, const std::byte* data, size_t width);
  void check_strong(Cell& cell, int lane, size_t offset, bool writes, bool changes_bytes);
  void require_order(Cell& cell, Cell::List list, int lane, size_t offset, bool writes) const;
  [[nodiscard]] bool is_morally_strong(const Stamp& earlier, int lane) const;
  [[noreturn]] void report_race(const Stamp& earlier, int lane, size_t offset, bool writes) const;

  Warp& warp_;
  Access access_;
  Stamp stamp_;
  LaneMask lanes_;
  uint64_t address_mask_;

  // The region that was located last, which is likely to be the next too.
  Region* region_ = nullptr;
  uint64_t base_ = 0;
  size_t size_ = 0;
  std::byte* bytes_ = nullptr;
  std::byte* written_ = nullptr;
  size_t lane_stride_ = 0;  ///< In local memory.
  bool is_watched_ = false;
  uint32_t oldest_ = 1;       ///< Shared memory forgets all earlier clusters.
  Block* visited_ = nullptr;  ///< If it is another block's.
};

}  // namespace tiletune::emulator
