#include "catalogue/errors.hpp"
#include "tuner/devices/cuda.hpp"

namespace tiletune {
namespace {

constexpr std::string_view no_toolkit = "this tiletune was built without CUDA's headers; `./dev build` fetches them";

}  // namespace

int driver_cuda_version() { return 0; }

GpuSurvey find_gpus() { return {.why_none = std::string(no_toolkit)}; }

std::unique_ptr<Device> open_cuda(const DeviceInfo& /*info*/) { throw MachineError("{}", no_toolkit); }

}  // namespace tiletune
