#pragma once

#include "tuner/devices/device.hpp"
#include "tuner/messages.hpp"

// All that needs the CUDA Toolkit. A build without it links cuda_absent.cpp in its place.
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

/// "NVRTC 13.0". Throws a MachineError if the library cannot be loaded.
std::string nvrtc_version();

struct Cubin {
  std::string symbol;
  std::string code;
  std::string log;  ///< With the assembler's count of registers and spills.
};

/// Throws a Fault if the source does not compile.
Cubin compile_with_nvrtc(const CompileRequest& request, const std::string& source,
                         const std::vector<std::string>& options);

}  // namespace tiletune
