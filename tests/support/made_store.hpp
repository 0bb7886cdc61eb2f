#pragma once

#include "tuner/candidates.hpp"
#include "tuner/store/store.hpp"

namespace tiletune {

/// Fills a store as a run would, with made-up times in the place of measured ones.
class MadeStore {
 public:
  MadeStore(const std::string& path, const DeviceInfo& device, Timing timing = Timing::cold);

  /// Each result has its samples and its status.
  void add(const Problem& problem, std::vector<Result> results, double control_us = 10);
  /// The real candidates that can run the problem. The first takes `time_us`, and each other a tenth more than the
  /// last.
  std::vector<Result> candidates(const Problem& problem, const Selection& selection, double time_us = 100) const;

 private:
  Store store_;
  Environment environment_;
};

/// With a spread of a thousandth.
Result timed(const std::string& strategy, const std::string& tiling, double time_us);

}  // namespace tiletune
