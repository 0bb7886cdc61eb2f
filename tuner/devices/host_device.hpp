#pragma once

#include "tuner/devices/device.hpp"

namespace tiletune {

/// What the cpu and the emulator have in common: the host's own memory and clock.
class HostDevice : public Device {
 public:
  Memory allocate(int64_t bytes, bool fenced) override;
  Memory mirror(const Memory& host, int64_t /*bytes*/) override { return host; }
  void copy(void* to, const void* from, int64_t bytes) override;
  void fill(void* to, unsigned char byte, int64_t bytes) override;
  std::function<double()> record(std::function<void()> launches) override;
};

/// Loads a compiled kernel, for good.
void* load_shared_object(const std::string& path);

/// Removes a damaged file from the compile cache, and throws a MachineError that says so.
[[noreturn]] void discard_binary(const std::string& path, std::string_view cause);

}  // namespace tiletune
