#include "catalogue/errors.hpp"
#include "tuner/devices/cuda.hpp"

namespace tiletune {
namespace {

constexpr std::string_view no_toolkit =
    "this tiletune was built without the CUDA Toolkit; install it from https://developer.nvidia.com/cuda-downloads "
    "and build again";

}  // namespace

int driver_cuda_version() { return 0; }

GpuSurvey find_gpus() { return {.why_none = std::string(no_toolkit)}; }

std::unique_ptr<Device> open_cuda(const DeviceInfo& /*info*/) { throw MachineError("{}", no_toolkit); }

std::string nvrtc_version() { throw MachineError("{}", no_toolkit); }

Cubin compile_with_nvrtc(const CompileRequest& /*request*/, const std::string& /*source*/,
                         const std::vector<std::string>& /*options*/) {
  throw MachineError("{}", no_toolkit);
}

}  // namespace tiletune
