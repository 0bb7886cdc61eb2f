#pragma once

#include "tuner/devices/device.hpp"

namespace tiletune {

/// The limits of an A100 for sm_80, and of an H100 for sm_90.
DeviceInfo describe_emulator(int architecture);

/// Runs the GPU's kernels on one thread, a fiber for each unit, and checks every access and barrier.
std::unique_ptr<Device> open_emulator(const DeviceInfo& info);

}  // namespace tiletune
