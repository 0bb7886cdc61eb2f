#pragma once

#include "tuner/devices/device.hpp"

namespace tiletune {

/// One for each architecture, the newest first.
std::vector<DeviceInfo> describe_emulators();

DeviceInfo describe_emulator(int architecture);

std::unique_ptr<Device> open_emulator(const DeviceInfo& info);

}  // namespace tiletune
