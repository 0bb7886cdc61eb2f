#pragma once

#include <optional>

#include "catalogue/problem.hpp"
#include "tuner/result.hpp"

namespace tiletune {

/// The most that a device has been measured to do in a microsecond.
struct Ceilings {
  double launches = 0;
  double bytes = 0;
  double fma_flops = 0;
  double tensor_flops = 0;  ///< In 16-bit types. Zero without tensor cores.
};

struct Floor {
  double time_us = 0;
  bool compute_bound = false;
};

/// The largest of the times for the problem's bytes, its flops, and an empty launch.
/// `cached_bytes` is how large a problem may be and not come from memory at all.
Floor floor_of(const Problem& problem, const Ceilings& ceilings, int64_t cached_bytes);

/// Finalists timed against each other in interleaved rounds.
struct Race {
  struct Entry {
    int64_t result;
    std::vector<double> samples_us;
  };

  std::vector<int64_t> field;  ///< All the passing results from which the finalists were chosen.
  std::vector<Entry> entries;
  std::vector<double> control_us;
};

/// All that is known of one problem on one device.
struct Standing {
  Problem problem;
  std::string device;
  bool timed = false;
  std::optional<Floor> floor;
  std::vector<Result> results;
  std::optional<size_t> best;    ///< The winner among results that are not a vendor library's.
  std::optional<size_t> vendor;  ///< And among those that are.

  [[nodiscard]] int64_t count(Status status) const;
  /// Whether any candidate ran, or was at least meant to.
  [[nodiscard]] bool exercised() const;
  [[nodiscard]] bool fails() const;

  /// Gives finalists the samples of their last race, and names the winners. Races come oldest first.
  void decide(const std::vector<Race>& races);
};

}  // namespace tiletune
