#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "catalogue/problem.hpp"
#include "tuner/environment.hpp"
#include "tuner/result.hpp"

namespace tiletune {

struct Floor {
  double time_us = 0;
  bool compute_bound = false;
};

/// The largest of the times for the problem's bytes, its flops, and an empty launch.
/// Warm operands that fit the cache do not come from memory at all.
Floor floor_of(const Problem& problem, const Ceilings& ceilings, const DeviceInfo& device, Timing timing);

/// Finalists timed against each other in interleaved rounds.
struct Race {
  struct Entry {
    int64_t result;
    std::vector<double> samples_us;
  };

  std::vector<int64_t> field;  ///< All the passing results from which the finalists were chosen.
  std::vector<Entry> entries;
  std::vector<double> control_us;
  std::optional<Clocks> clocks;  ///< The lowest in its last round.
};

/// All that is known of one problem on one device.
struct Standing {
  Problem problem;
  std::string device;
  std::shared_ptr<const Environment> environment;
  std::vector<Result> results;
  std::optional<size_t> best;      ///< The winner among results that are not a vendor library's.
  std::optional<size_t> vendor;    ///< And among those that are.
  std::vector<double> control_us;  ///< The control kernel's samples in the winner's race.
  std::optional<Clocks> clocks;    ///< In that race.

  [[nodiscard]] bool is_timed() const { return environment && environment->timing != Timing::none; }
  [[nodiscard]] std::optional<Floor> floor() const;
  [[nodiscard]] std::optional<double> floor_us() const;
  /// For `best` or `vendor`.
  [[nodiscard]] std::optional<double> time_of(std::optional<size_t> result) const;
  [[nodiscard]] int64_t untried() const;
  [[nodiscard]] int64_t count(Status status) const;
  /// Whether any candidate ran, or was at least meant to.
  [[nodiscard]] bool exercised() const;
  [[nodiscard]] bool fails() const;

  /// Gives finalists the samples of their last race, and names the winners. Races come oldest first.
  void decide(const std::vector<Race>& races);
};

/// Standings that need not all be in memory at once. It may be called only once, and visits them all.
using Standings = std::function<void(const std::function<void(const Standing&)>& visit)>;

/// `standings` must outlive the result.
Standings each_of(const std::vector<Standing>& standings);

}  // namespace tiletune
