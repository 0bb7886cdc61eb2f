#pragma once

#include <optional>

#include "tuner/devices/emulator/machine.hpp"

// The sanitizer's checks on memory. Each acts for the running unit, and ends the launch if it finds a fault.
namespace tiletune::emulator {

struct Access {
  bool reads = false;
  bool writes = false;
  bool atomic = false;
  /// Set for an asynchronous access, which is over only for those who know of this moment.
  std::optional<Moment> until;
  /// By TMA or wgmma, which see a unit's writes only after its fence.proxy.async.
  bool async_proxy = false;
};

void check_access(const void* address, size_t bytes, const Access& access);

void check_alignment(const void* address, size_t alignment);

void check_space(const void* address, Space space, const char* instruction);

/// The inverse of `shared_address`.
std::byte* shared_pointer(uint32_t address);

}  // namespace tiletune::emulator
