#include <spdlog/spdlog.h>

#include <set>

#include "app/commands/commands.hpp"
#include "app/formats/json.hpp"
#include "app/formats/table.hpp"
#include "app/output.hpp"
#include "catalogue/errors.hpp"
#include "kernels/strategy.hpp"
#include "kernels/vendor/module.hpp"
#include "tuner/devices/compiler.hpp"
#include "tuner/devices/cuda.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/devices/emulator.hpp"
#include "tuner/devices/gpu_code.hpp"

namespace tiletune {
namespace {

template <class Find>
std::string found_or_missing(Find find, std::set<std::string>& reasons) {
  try {
    return find();
  } catch (const MachineError& error) {
    reasons.insert(error.what());
    return "missing";
  }
}

std::string details_of(const DeviceInfo& device) {
  if (device.kind == DeviceKind::emulator) {
    return "checks GPU kernels on the CPU, and times nothing";
  }
  const std::string sizes =
      fmt::format("{} MiB of cache, {} GiB of memory", device.cache_bytes >> 20, device.memory_bytes >> 30);
  if (device.kind == DeviceKind::cpu) {
    return fmt::format("{}, {} threads, {}-bit vectors, {}", device.model, device.multiprocessors,
                       8 * device.vector_bytes, sizes);
  }
  return fmt::format("{}, sm_{}, {} multiprocessors, {}, driver {}", device.model, device.architecture,
                     device.multiprocessors, sizes, device.driver);
}

}  // namespace

Exit commands::devices(const Options& options) {
  GpuSurvey survey = find_gpus();
  std::vector<Record> devices;
  std::set<std::string> reasons;
  if (survey.gpus.empty()) {
    devices.push_back({{"device", "cuda"},
                       {"compiler", found_or_missing([] { return nvrtc_version(find_toolkit(true)); }, reasons)},
                       {"details", "missing: " + survey.why_none}});
  }
  survey.gpus.push_back(find_device("cpu", options.threads));
  std::ranges::copy(describe_emulators(), std::back_inserter(survey.gpus));
  for (const DeviceInfo& device : survey.gpus) {
    devices.push_back({{"device", device.id},
                       {"compiler", found_or_missing([&] { return find_toolchain(device).name; }, reasons)},
                       {"details", details_of(device)}});
  }

  std::set<std::string> seen{""};
  std::vector<Record> libraries;
  for (const Strategy& strategy : built_in_strategies()) {
    if (seen.insert(strategy.vendor_module).second) {
      const auto& module = vendor::load_module(strategy.vendor_module);
      const auto* refusal = std::get_if<Refusal>(&module);
      libraries.push_back(
          {{"library", strategy.vendor_module},
           {"details", refusal != nullptr ? "missing: " + refusal->reason : std::get<0>(module)->version()}});
    }
  }
  emit(options, options.format == "json" ? records_as_json({{"devices", devices}, {"libraries", libraries}})
                                         : records_as_text(devices) + "\n" + records_as_text(libraries));
  for (const std::string& reason : reasons) {
    spdlog::warn("{}", reason);
  }
  return Exit::done;
}

}  // namespace tiletune
