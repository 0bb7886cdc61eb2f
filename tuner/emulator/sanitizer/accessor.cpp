#include "tuner/emulator/sanitizer/accessor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tuner/emulator/module.hpp"

// Bounds, alignment and marks. races.cpp has the order of accesses.
namespace tiletune::emulator {
namespace {

const char* name_of(Space space) {
  constexpr std::array names{"global", "global", "shared", "shared", "local", "constant", "parameter"};
  return names.at(static_cast<size_t>(space));
}

}  // namespace

Regions* Accessor::shared_regions(int lane, uint64_t& address) {
  Block& own = warp_.block();
  const uint64_t rank = (address >> rank_shift) - 1;
  if (rank >= own.cluster->blocks.size()) {
    return &own.shared;
  }
  Block& block = own.cluster->blocks[rank];
  address &= ptx::low_bits(rank_shift);
  if (&block == &own) {
    return &own.shared;
  }
  const VectorClock& told = *warp_.order.knowledge(lane).told;
  const std::string use = fmt::format("uses the shared memory of the block of rank {}", rank);
  if (access_.space == Space::shared) {
    warp_.fail(Status::crashed, "wrong memory space", lane, use + " through an instruction for its own");
  }
  if (block.live_warps == 0) {
    warp_.fail(Status::wrong, "early exit", lane, use + ", which exits with no cluster barrier after that");
  }
  if (!told.cluster_has_started && told.imports.empty()) {
    warp_.fail(Status::wrong, "early access", lane, use + ", which may not have started; a cluster barrier is missing");
  }
  visited_ = &block;
  return &block.shared;
}

/// Makes `address` one of the regions' own.
Regions* Accessor::regions_for(int lane, uint64_t& address) {
  Grid& grid = warp_.grid();
  Space space = access_.space;
  if (const uint64_t window = address >> window_shift;
      window > 1 && window <= static_cast<uint64_t>(Space::parameter)) {
    if (space == Space::global) {
      warp_.fail(Status::crashed, "wrong memory space", lane,
                 fmt::format("gives {} an address in {} memory, where it needs global memory",
                             warp_.instruction().opcode, name_of(static_cast<Space>(window))));
    }
    space = static_cast<Space>(window);
    address &= ptx::low_bits(window_shift);
  }
  if (space == Space::shared || space == Space::cluster_shared) {
    return shared_regions(lane, address);
  }
  if (space == Space::constant) {
    return &grid.kernel().module().constants();
  }
  if (space == Space::parameter && address >= first_parameter) {
    return &grid.kernel().arguments();
  }
  if (space == Space::generic || space == Space::global) {
    return &grid.machine().global;
  }
  Frame* numbered = warp_.frame_numbered((address >> frame_shift) - 1);
  Frame& frame = numbered != nullptr ? *numbered : warp_.frame();
  address -= frame.local_address();
  lane_stride_ = frame.function->local_bytes;
  bytes_ = frame.local.data();
  written_ = frame.local_written.data();
  return const_cast<Regions*>(&frame.function->locals);
}

void Accessor::find(int lane, uint64_t address, size_t bytes, size_t alignment, bool writes) {
  visited_ = nullptr;
  lane_stride_ = 0;
  uint64_t own_address = address;
  Regions& regions = *regions_for(lane, own_address);
  region_ = regions.find(own_address);
  if (region_ == nullptr || !region_->holds(own_address + bytes - 1)) {
    warp_.fail(Status::crashed, writes ? "out-of-bounds write" : "out-of-bounds read", lane,
               fmt::format("{} {} bytes of {}", writes ? "writes" : "reads", bytes, regions.describe(own_address)));
  }
  if (address % alignment != 0) {
    warp_.fail(
        Status::crashed, "misaligned access", lane,
        fmt::format("needs an address aligned to {} bytes, and uses {}", alignment, regions.describe(own_address)));
  }
  const bool is_local = region_->space == Space::local;
  base_ = address - (own_address - region_->address);
  size_ = region_->size;
  bytes_ = is_local ? bytes_ + region_->address : region_->bytes;
  written_ = is_local ? written_ + region_->address : region_->written;
  is_watched_ = region_->writable && !is_local;
  oldest_ = region_->space == Space::shared ? stamp_.cluster : 1;
}

void Accessor::note_visit(int lane) {
  std::vector<Stamp>& visits = visited_->visits;
  const Stamp stamp = stamp_for(lane, false);
  // An actor's latest visit stands for its earlier ones.
  const auto earlier =
      std::ranges::find_if(visits, [&](const Stamp& one) { return one.row == stamp.row && one.lanes == stamp.lanes; });
  (earlier != visits.end() ? *earlier : visits.emplace_back()) = stamp;
}

Origin Accessor::origin_of(int lane, const Place& place, size_t bytes) const {
  const std::byte* first =
      std::find_if(place.written, place.written + bytes, [](std::byte bits) { return bits != std::byte{0xFF}; });
  const auto& stored = warp_.block().cluster->stored_marks;
  if (const auto found = stored.find(first); found != stored.end()) {
    return found->second;
  }
  return {.site = stamp_.site,
          .thread = warp_.thread(lane),
          .region = place.region,
          .offset = place.offset + (first - place.written)};
}

void Accessor::write_marks(const Place& place, const std::byte* marks, size_t bytes, const Origin& origin) {
  for (size_t at = 0; at < bytes; ++at) {
    if (marks[at] != std::byte{0} && place.region->space == Space::global) {
      warp_.report_mark(origin, "a global store");
    }
    if (marks[at] != std::byte{0}) {
      warp_.block().cluster->stored_marks[place.written + at] = origin;
    }
    if (place.written != nullptr) {
      place.written[at] = ~marks[at];
    }
  }
}

void Accessor::copy_partly(int lane, const Place& to, const Place& from, size_t present, size_t bytes) {
  std::array<std::byte, 16> data{};
  std::copy_n(from.bytes, present, data.begin());
  if (from.is_written(present)) {
    write(lane, to, data.data(), bytes);
    return;
  }
  std::array<std::byte, 16> marks{};
  std::transform(from.written, from.written + present, marks.begin(), std::bit_not());
  write(lane, to, data.data(), bytes, marks.data(), origin_of(lane, from, present));
}

void Accessor::report_write_to_input(int lane, const Place& place) const {
  warp_.fail(Status::wrong, "write to an input", lane,
             "writes " + place.region->describe(static_cast<int64_t>(place.offset)));
}

}  // namespace tiletune::emulator
