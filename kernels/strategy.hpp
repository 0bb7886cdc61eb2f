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
  /// Which of the operation's problems it is meant for at all. Optional. The others do not even list it.
  std::function<bool(const Problem&)> applies_to;
  /// The tilings that the gate covers, and from which `run` takes the most promising.
  std::function<Tilings(const DeviceInfo&)> defaults;
  /// What `--exhaustive` adds to them. Optional.
  std::function<Tilings(const DeviceInfo&)> wide;
  std::function<Planned(const Problem&, const Tiling&, const DeviceInfo&)> plan;

  std::string vendor_module;  ///< Set for a vendor library's strategy.
  std::string manifest;       ///< Set for a user's kernel.

  [[nodiscard]] bool is_for(const Problem& problem) const {
    return op == problem.op && (!applies_to || applies_to(problem));
  }
};

const std::vector<Strategy>& built_in_strategies();

}  // namespace tiletune
