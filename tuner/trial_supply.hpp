#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "tuner/trial.hpp"

namespace tiletune {

/// Makes trials in the order in which they are ordered: ahead of their use, while they fit a budget of memory,
/// and otherwise when they are asked for.
class TrialSupply {
 public:
  using Order = std::function<Trial()>;

  explicit TrialSupply(double budget_bytes) : free_bytes_(budget_bytes) {}

  Order order(const Problem& problem, const reference::InputKind& kind, uint64_t seed, bool fenced);

 private:
  std::atomic<double> free_bytes_;
  std::shared_future<void> last_made_;
};

}  // namespace tiletune
