#include "tuner/devices/discovery.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>
#include <fstream>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "tuner/devices/compiler.hpp"
#include "tuner/devices/cpu.hpp"
#include "tuner/devices/cuda.hpp"
#include "tuner/devices/emulator.hpp"

namespace tiletune {

DeviceInfo find_device(const std::string& name, int threads) {
  const std::string id = lower_case(name);
  if (id == "cpu") {
    return describe_cpu(threads);
  }
  std::vector<std::string> names{"cuda", "cuda:0", "cpu", "emulator"};
  for (const DeviceInfo& emulator : describe_emulators()) {
    if (id == "emulator" || id == emulator.id) {
      return emulator;
    }
    names.push_back(emulator.id);
  }
  const bool numbered =
      id.starts_with("cuda:") && id.size() > 5 && id.find_first_not_of("0123456789", 5) == std::string::npos;
  if (id != "cuda" && !numbered) {
    throw InputError("{}", unknown_name("device", id, names));
  }
  const GpuSurvey survey = find_gpus();
  for (const DeviceInfo& gpu : survey.gpus) {
    if (!numbered || gpu.id == id) {
      return gpu;
    }
  }
  throw MachineError("there is no device {}: {}", id,
                     survey.gpus.empty() ? survey.why_none : "`tiletune devices` lists those that there are");
}

DeviceInfo default_device(int threads) {
  const GpuSurvey survey = find_gpus();
  if (!survey.gpus.empty()) {
    return survey.gpus.front();
  }
  if (std::error_code ignored; std::filesystem::exists("/dev/nvidiactl", ignored)) {
    spdlog::warn("this machine has an NVIDIA GPU, but {}", survey.why_none);
  }
  return describe_cpu(threads);
}

std::string nvidia_driver_release() {
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  return release;
}

bool has_changed_since(const Environment& then) {
  if (then.device.kind == DeviceKind::cuda) {
    const std::string release = nvidia_driver_release();
    return !release.empty() && !then.device.driver.starts_with(release + ',');
  }
  const DeviceInfo here = describe_cpu(1);
  try {
    return here.model == then.device.model &&
           (here.driver != then.device.driver || find_toolchain(here).identity != then.toolchain.identity);
  } catch (const MachineError&) {
    return false;
  }
}

std::unique_ptr<Device> open_device(const DeviceInfo& info) {
  if (info.kind == DeviceKind::cuda) {
    return open_cuda(info);
  }
  return info.kind == DeviceKind::cpu ? open_cpu(info) : open_emulator(info);
}

}  // namespace tiletune
