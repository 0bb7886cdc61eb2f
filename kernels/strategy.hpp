#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catalogue/problem.hpp"
#include "kernels/plan.hpp"

namespace tiletune {

/// An algorithm for an operation. All its functions are pure.
struct Strategy {
  std::string name;
  std::string op;
  std::string summary;
  std::function<bool(const DeviceInfo&)> runs_on;
  /// The tilings that the gate covers, and from which `run` takes the most promising.
  std::function<Tilings(const DeviceInfo&)> defaults;
  /// What `--exhaustive` adds to them. Optional.
  std::function<Tilings(const DeviceInfo&)> wide;
  std::function<Planned(const Problem&, const Tiling&, const DeviceInfo&)> plan;

  std::string vendor_module;  ///< Set for a vendor library's strategy.
  std::string manifest;       ///< Set for a user's kernel.
};

const std::vector<Strategy>& built_in_strategies();

}  // namespace tiletune
