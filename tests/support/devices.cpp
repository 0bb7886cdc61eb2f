#include "tests/support/devices.hpp"

#include "catalogue/errors.hpp"
#include "catalogue/problem_lines.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/devices/emulator.hpp"
#include "tuner/devices/gpu_code.hpp"

namespace tiletune {

DeviceInfo absent_gpu(int architecture) {
  DeviceInfo device = describe_emulator(architecture);
  device.kind = DeviceKind::cuda;
  return device;
}

bool has_nvrtc() {
  try {
    return !nvrtc_version(find_toolkit(false)).empty();
  } catch (const MachineError&) {
    return false;
  }
}

const Strategy& built_in(const std::string& name) {
  const auto found = std::ranges::find(built_in_strategies(), name, &Strategy::name);
  return built_in_strategies().at(found - built_in_strategies().begin());
}

Standing check_on(const std::string& device, const std::string& line, const Selection& selection) {
  DeviceInfo info = find_device(device, 2);
  info.few_persistent_cubes = info.is_gpu();
  Session session({.device = info, .threads = 2, .fenced = true});
  return session.run({.problems = {parse_problem_line(line)}, .selection = selection}, nullptr).front();
}

}  // namespace tiletune
