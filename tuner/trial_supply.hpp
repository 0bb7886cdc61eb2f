#pragma once

#include <atomic>
#include <deque>
#include <future>
#include <memory>

#include "tuner/trial.hpp"

namespace tiletune {

/// Makes trials in the order in which they are ordered: ahead of their use, while they fit a budget of memory,
/// and otherwise when they are asked for.
class TrialSupply {
 public:
  using Order = std::function<Trial()>;

  /// Up to `kept_bytes` of the latest trials stay, for problems that come round again.
  TrialSupply(double budget_bytes, double kept_bytes) : free_bytes_(budget_bytes), kept_bytes_(kept_bytes) {}

  Order order(const Problem& problem, const reference::InputKind& kind, uint64_t seed, bool fenced);

 private:
  struct Kept {
    const Problem* problem;
    reference::InputKind kind;
    Trial trial;
  };

  Trial make(const Problem& problem, const reference::InputKind& kind, uint64_t seed, bool fenced);

  std::atomic<double> free_bytes_;
  double kept_bytes_;
  std::mutex mutex_;
  std::deque<Kept> kept_;
  std::shared_future<void> last_made_;
};

}  // namespace tiletune
