#include "tuner/devices/emulator/accesses.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/arch/target.cuh"

namespace tiletune::emulator {
namespace {

// An address further than this from every buffer is not described as a miss of one.
constexpr size_t farthest_miss = size_t{1} << 26;

Region* region_at(const void* address) {
  for (Region& region : machine.regions) {
    if (region.offset_of(address) < region.bytes.size()) {
      return &region;
    }
  }
  return nullptr;
}

std::string place(const Region& region, int64_t offset) {
  const std::string byte = fmt::format("{} at byte offset {}", region.name, offset);
  return region.element_bytes == 1 ? byte : fmt::format("{} (element {})", byte, offset / region.element_bytes);
}

/// Names an address by the buffer that it lies in or nearest to.
std::string place(const void* address) {
  if (machine.scheduler.on_own_stack(address)) {
    return "local memory";
  }
  const auto distance = [&](const Region& region) {
    const size_t offset = region.offset_of(address);
    return offset < region.bytes.size() ? 0 : std::min(offset - region.bytes.size() + 1, -offset);
  };
  const Region& nearest = *std::ranges::min_element(machine.regions, {}, distance);
  if (distance(nearest) > farthest_miss) {
    return fmt::format("address {}, far from every buffer", address);
  }
  return fmt::format("{}, which has {} bytes", place(nearest, static_cast<int64_t>(nearest.offset_of(address))),
                     nearest.bytes.size());
}

const char* verb(const Access& access) { return access.writes ? "writes" : "reads"; }

/// The checks of one access against the history of each cell that it touches.
class CellCheck {
 public:
  CellCheck(const Region& region, const Access& access)
      : region_(region),
        access_(access),
        unit_(machine.current()),
        oldest_(region.space == Space::shared ? machine.ordering.cube() : 1),
        stamp_{access.until.value_or(machine.ordering.now(unit_)), access.atomic, machine.unit().site} {}

  void operator()(Cell& cell, size_t offset) const {
    if (access_.reads && !region_.initialised && cell.write.cube < oldest_ && cell.update.cube < oldest_) {
      machine.fail(Status::wrong, "uninitialised read",
                   fmt::format("reads {}, which nothing has written before it; a write or a barrier is missing",
                               place(region_, static_cast<int64_t>(offset))));
    }
    require_order(cell.write, "wrote", offset);
    require_order(cell.update, "updated", offset);
    if (access_.async_proxy && !access_.writes) {
      require_proxy_fence(cell.write, offset);
    }
    if (!access_.writes) {
      remember_read(cell);
      return;
    }
    require_order(cell.reads[0], "read", offset);
    require_order(cell.reads[1], "read", offset);
    if (access_.atomic) {
      cell.update = stamp_;
    } else {
      cell = {.write = stamp_};
    }
  }

 private:
  [[nodiscard]] bool is_over(const Stamp& earlier) const {
    return earlier.cube < oldest_ || machine.ordering.precedes(earlier, unit_);
  }

  void require_order(const Stamp& earlier, const char* did, size_t offset) const {
    if (!is_over(earlier) && !(earlier.atomic && access_.atomic)) [[unlikely]] {
      report_race(earlier, did, offset);
    }
  }

  [[noreturn]] void report_race(const Stamp& earlier, const char* did, size_t offset) const {
    const bool same_cube = earlier.cube == stamp_.cube;
    const bool pending = same_cube && earlier.actor >= machine.cube.units.size();
    const char* race = region_.space == Space::shared ? "race on shared memory" : "race on global memory";
    const char* missing = same_cube ? "barrier" : "fence and atomic";
    machine.fail(Status::wrong, pending ? "use of an asynchronous operation before its wait" : race,
                 fmt::format("{} {}, which {} {} at {}, with no {} between them", verb(access_),
                             place(region_, static_cast<int64_t>(offset)), machine.who(earlier), did,
                             machine.module->source_line(earlier.site), pending ? "wait and barrier" : missing));
  }

  void require_proxy_fence(const Stamp& write, size_t offset) const {
    if (write.cube == stamp_.cube && write.actor < machine.cube.units.size() &&
        write.clock > machine.cube.units[write.actor].proxy_fenced) {
      machine.fail(Status::wrong, "missing proxy fence",
                   fmt::format("lets TMA or wgmma read {}, which {} wrote at {} with no fence_async_proxy after it",
                               place(region_, static_cast<int64_t>(offset)), machine.who(write),
                               machine.module->source_line(write.site)));
    }
  }

  /// How wide a barrier it would take to put this read behind the running unit.
  [[nodiscard]] int remoteness(const Stamp& read) const {
    if (is_over(read)) {
      return 0;
    }
    if (read.cube != stamp_.cube) {
      return 3;
    }
    return read.actor / plane_size == unit_ / plane_size ? 1 : 2;
  }

  void remember_read(Cell& cell) const {
    auto& [last, earlier] = cell.reads;
    if (last.actor != stamp_.actor || last.cube != stamp_.cube) {
      if (const int distance = remoteness(last); distance > 0 && distance >= remoteness(earlier)) {
        earlier = last;
      }
    }
    last = stamp_;
  }

  const Region& region_;
  const Access& access_;
  int unit_;
  uint32_t oldest_;  ///< Shared memory forgets all earlier cubes.
  Stamp stamp_;
};

void check_local(const void* address, const Access& access) {
  for (const BusySums& busy : machine.unit().busy_sums) {
    if (address >= busy.sums.data() && address < busy.sums.data() + busy.sums.size()) {
      machine.fail(Status::wrong, "use of an asynchronous operation before its wait",
                   fmt::format("{} the accumulators of a wgmma that it has not waited for", verb(access)));
    }
  }
}

}  // namespace

void check_access(const void* address, size_t bytes, const Access& access) {
  if (machine.scheduler.on_own_stack(address)) {
    check_local(address, access);
    return;
  }
  Region* region = region_at(address);
  if (region == nullptr || region->offset_of(address) + bytes > region->bytes.size()) [[unlikely]] {
    machine.fail(Status::crashed, access.writes ? "out-of-bounds write" : "out-of-bounds read",
                 fmt::format("{} {} bytes of {}", verb(access), bytes, place(address)));
  }
  if (region->writable) {
    region->shadow.for_each(region->offset_of(address), bytes, CellCheck(*region, access));
  } else if (access.writes) {
    machine.fail(Status::wrong, "write to an input",
                 "writes " + place(*region, static_cast<int64_t>(region->offset_of(address))));
  }
}

void check_alignment(const void* address, size_t alignment) {
  if (reinterpret_cast<uintptr_t>(address) % alignment != 0) [[unlikely]] {
    machine.fail(Status::crashed, "misaligned access",
                 fmt::format("needs an address aligned to {} bytes, and uses {}", alignment, place(address)));
  }
}

void check_space(const void* address, Space space, const char* instruction) {
  const Region* region = region_at(address);
  if (region != nullptr ? region->space != space : machine.scheduler.on_own_stack(address)) {
    machine.fail(Status::crashed, "wrong memory space",
                 fmt::format("gives {} {}, where it needs {} memory", instruction, place(address),
                             space == Space::shared ? "shared" : "global"));
  }
}

std::byte* shared_pointer(uint32_t address) {
  for (const Region& region : machine.regions) {
    if (region.space == Space::shared && address - region.shared_address < region.bytes.size()) {
      return &region.bytes[address - region.shared_address];
    }
  }
  machine.fail(Status::crashed, "out-of-bounds read",
               fmt::format("describes shared address {}, past its shared memory", address));
}

unsigned char* calls::dynamic_shared() { return reinterpret_cast<unsigned char*>(machine.dynamic_shared); }

unsigned calls::shared_address(const void* pointer) {
  for (const Region& region : machine.regions) {
    if (region.space == Space::shared && region.offset_of(pointer) <= region.bytes.size()) {
      return region.shared_address + static_cast<unsigned>(region.offset_of(pointer));
    }
  }
  return 0;
}

void calls::require_alignment(const void* address, int bytes) {
  machine.called_from(__builtin_return_address(0));
  check_alignment(address, bytes);
}

void calls::load(void* to, const void* from, int bytes) {
  machine.called_from(__builtin_return_address(0));
  check_alignment(from, std::min(bytes, 16));
  check_access(from, bytes, {.reads = true});
  std::memcpy(to, from, bytes);
}

void calls::store(void* to, const void* from, int bytes) {
  machine.called_from(__builtin_return_address(0));
  check_alignment(to, std::min(bytes, 16));
  check_access(to, bytes, {.writes = true});
  std::memcpy(to, from, bytes);
}

unsigned long long calls::begin_atomic(void* address, int bytes) {
  machine.called_from(__builtin_return_address(0));
  machine.scheduler.yield();  // This unit may be spinning until another has had its turn.
  check_alignment(address, bytes);
  machine.ordering.subscribe(machine.current(), address);
  check_access(address, bytes, {.reads = true, .writes = true, .atomic = true});
  unsigned long long value = 0;
  std::memcpy(&value, address, bytes);
  return value;
}

void calls::end_atomic(void* address, int bytes, unsigned long long value) {
  std::memcpy(address, &value, bytes);
  machine.ordering.publish(machine.current(), address);
}

void calls::fence(Scope scope) { machine.ordering.fence(machine.current(), scope); }

}  // namespace tiletune::emulator
