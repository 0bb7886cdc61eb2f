#pragma once

#include <set>

#include "tuner/candidates.hpp"

namespace tiletune {

/// A selection from a suite that is quick to compile and emulate, and still leaves nothing untried: every tiling runs
/// on one problem that takes it through all its paths, and every problem on each strategy's cheapest tiling.
/// Users' kernels and vendor libraries run everywhere.
class Covering {
 public:
  Covering(const std::vector<Problem>& problems, const DeviceInfo& device, const Selection& selection);

  /// Skips the candidates of this problem that are not part of the selection.
  void apply(const Problem& problem, std::vector<Candidate>& candidates) const;

 private:
  std::set<std::string> chosen_;
};

/// For a random problem: keeps one tiling of each built-in strategy, drawn by the problem and the seed.
void keep_random_sample(const Problem& problem, uint64_t seed, std::vector<Candidate>& candidates);

}  // namespace tiletune
