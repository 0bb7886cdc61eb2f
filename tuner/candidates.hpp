#pragma once

#include <optional>

#include "kernels/strategy.hpp"
#include "tuner/result.hpp"

namespace tiletune {

/// A strategy with a tiling, for one problem. Without a plan, its result says why it does not run.
struct Candidate {
  const Strategy* strategy = nullptr;
  std::optional<Plan> plan;
  Result result;
  /// It was measured earlier in this run, so the store's result stands whatever the settings say.
  bool is_known = false;

  /// The strategy's own estimate, in cycles.
  [[nodiscard]] double guess() const;
  void skip(std::string reason);
};

enum class Breadth : uint8_t {
  promising,  ///< The default tilings that are likeliest to win on this problem.
  defaults,
  wide,
};

/// Which candidates the user wants.
struct Selection {
  std::vector<const Strategy*> strategies;
  std::optional<Tiling> tiling;  ///< Those of the whole space that agree with this one, whatever the breadth.
  Breadth breadth = Breadth::promising;
  bool caps_emulated_work = true;

  [[nodiscard]] Tilings tilings(const Strategy& strategy, const DeviceInfo& device) const;
  /// Whether the operation has any selected candidate on this device.
  [[nodiscard]] bool covers(const std::string& op, const DeviceInfo& device) const;
};

Candidate make_candidate(const Strategy& strategy, const Tiling& tiling, const Problem& problem,
                         const DeviceInfo& device);

std::vector<Candidate> list_candidates(const Problem& problem, const DeviceInfo& device, const Selection& selection);

}  // namespace tiletune
