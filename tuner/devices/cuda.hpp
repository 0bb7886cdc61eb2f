#pragma once

#include "tuner/devices/device.hpp"

// All that needs cuda.h. A build without it links cuda_absent.cpp in its place.
namespace tiletune {

struct GpuSurvey {
  std::vector<DeviceInfo> gpus;
  std::string why_none;
};

/// The newest CUDA that the driver runs: 13000 for 13.0, and 0 without a driver.
int driver_cuda_version();

/// Creates no context.
GpuSurvey find_gpus();

std::unique_ptr<Device> open_cuda(const DeviceInfo& info);

}  // namespace tiletune
