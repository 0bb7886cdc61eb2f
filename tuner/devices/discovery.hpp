#pragma once

#include <string>

#include "kernels/device_info.hpp"

namespace tiletune {

/// Takes `cuda[:N]`, `cpu` or `emulator[:sm_80|sm_90]`. Throws an InputError for any other text,
/// and a MachineError if there is no such device.
DeviceInfo find_device(const std::string& name, int threads);

/// The first GPU, else the CPU.
DeviceInfo default_device(int threads);

}  // namespace tiletune
