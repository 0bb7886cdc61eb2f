#pragma once

#include "tuner/devices/device.hpp"

namespace tiletune {

/// The cores that this process may use, within its container's quota.
int available_threads();

/// The machine's memory, within the container's limit.
int64_t host_memory_bytes();

DeviceInfo describe_cpu(int threads);

std::unique_ptr<Device> open_cpu(const DeviceInfo& info);

}  // namespace tiletune
