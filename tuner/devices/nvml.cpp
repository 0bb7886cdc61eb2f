#include "tuner/devices/nvml.hpp"

#include <dlfcn.h>

// NVML comes with the driver, but its header only with a whole toolkit.
namespace tiletune {
namespace {

constexpr int sm_clock = 1;
constexpr int memory_clock = 2;
// The power cap, a hardware slowdown, the two thermal slowdowns and the power brake.
constexpr unsigned long long throttling = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;

template <class... Arguments>
bool call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

}  // namespace

std::optional<Clocks> read_clocks(const std::string& bus_id) {
  static const bool started = call("nvmlInit_v2");
  void* card = nullptr;
  Clocks clocks;
  unsigned long long reasons = 0;
  if (!started || !call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &card) ||
      !call("nvmlDeviceGetClockInfo", card, sm_clock, &clocks.sm_mhz) ||
      !call("nvmlDeviceGetClockInfo", card, memory_clock, &clocks.memory_mhz) ||
      !call("nvmlDeviceGetCurrentClocksThrottleReasons", card, &reasons)) {
    return std::nullopt;
  }
  clocks.throttled = (reasons & throttling) != 0;
  return clocks;
}

}  // namespace tiletune
