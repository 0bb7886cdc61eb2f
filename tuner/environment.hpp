#pragma once

#include <array>
#include <optional>

#include "kernels/device_info.hpp"

namespace tiletune {

enum class Timing : uint8_t { none, cold, warm };

constexpr std::array<std::string_view, 3> timing_names{"none", "cold", "warm"};

constexpr std::string_view name_of(Timing timing) { return timing_names.at(static_cast<size_t>(timing)); }

struct Toolchain {
  std::string name;      ///< "g++ 12.2.0"
  std::string identity;  ///< Changes with anything that changes the compiler's output: its version, flags and target.
};

/// The most that a device has been measured to do in a microsecond.
struct Ceilings {
  double launches = 0;
  double bytes = 0;
  double fma_flops = 0;
  double tensor_flops = 0;  ///< In 16-bit types. Zero without tensor cores.
};

/// A card's clocks under load, as NVML reports them.
struct Clocks {
  int sm_mhz = 0;
  int memory_mhz = 0;
  bool throttled = false;  ///< By power or by heat.
};

/// All that a result depends on, besides its problem and its candidate.
struct Environment {
  DeviceInfo device;
  Toolchain toolchain;
  uint64_t seed = 0;
  Timing timing = Timing::none;
  int rules = 0;  ///< The version of the rules of validation.
  std::optional<Ceilings> ceilings;
};

}  // namespace tiletune
