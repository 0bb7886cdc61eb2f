#pragma once

#include <optional>

#include "tuner/messages.hpp"
#include "tuner/store/store.hpp"

namespace tiletune {

/// How candidates are run.
struct Settings {
  DeviceInfo device;
  std::vector<DeviceInfo> twins;  ///< More cards of the same model, which share the problems.
  int threads = 1;
  uint64_t seed = 0;
  Timing timing = Timing::none;
  bool reuse = false;   ///< Results in the store stand for those that would be measured.
  bool fenced = false;  ///< Operands end at an unmapped page.
  std::optional<double> timeout;

  /// For the device, or with a lane above 0 for one of its twins.
  [[nodiscard]] BenchSetup bench(size_t lane = 0) const {
    return {.device = lane == 0 || twins.empty() ? device : twins.at(lane - 1),
            .fenced = fenced,
            .warm = timing == Timing::warm};
  }

  /// The user's, or else one that the slowest honest kernel meets with ease. The emulator's own count of steps
  /// finds a hang long before it.
  [[nodiscard]] double deadline(const Problem& problem) const {
    constexpr std::array slowest_steps_per_second{1e10, 1e8, 1e4};
    return timeout.value_or(
        30 + ((problem.flops + problem.bytes()) / slowest_steps_per_second.at(static_cast<size_t>(device.kind))));
  }
};

}  // namespace tiletune
