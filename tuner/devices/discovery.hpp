#pragma once

#include <string>

#include "tuner/environment.hpp"

namespace tiletune {

/// Takes `cuda[:N]`, `cpu` or `emulator[:sm_80|sm_90]`. Throws an InputError for any other text,
/// and a MachineError if there is no such device.
DeviceInfo find_device(const std::string& name, int threads);

/// The first GPU, else the CPU.
DeviceInfo default_device(int threads);

/// "580.65.06", or nothing without a driver. Unlike CUDA's own calls, this takes no time.
std::string nvidia_driver_release();

/// Whether this machine is known to have another driver or compiler than the one that results were measured with.
bool has_changed_since(const Environment& then);

}  // namespace tiletune
