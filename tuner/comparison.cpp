#include "tuner/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

// Beyond this, a serious regression could hide in it.
constexpr double most_noise = 0.5;

std::optional<Result> winner_of(const Standing* standing) {
  return standing != nullptr && standing->best ? std::optional(standing->results[*standing->best]) : std::nullopt;
}

std::vector<Result> new_failures(const Standing* before, const Standing& after) {
  std::set<std::string> known;
  for (const Result& result : before != nullptr ? before->results : std::vector<Result>()) {
    if (result.fails()) {
      known.insert(result.candidate());
    }
  }
  std::vector<Result> failures;
  std::ranges::copy_if(after.results, std::back_inserter(failures),
                       [&](const Result& result) { return result.fails() && !known.contains(result.candidate()); });
  return failures;
}

/// Decides by the times alone.
void compare_times(Comparison& comparison, const Standing& before, const Standing& after, double threshold) {
  const std::vector<double>& then = before.results[before.best.value_or(0)].samples_us;
  const std::vector<double>& now = after.results[after.best.value_or(0)].samples_us;
  const bool is_slower = median(now) > median(then);
  const auto towards_change = [&](double earlier, double later) {
    return is_slower ? later / earlier : earlier / later;
  };

  // The control is the same kernel in every race, so where it moved the same way, the machine did.
  const bool has_control = before.device == after.device && !before.control_us.empty() && !after.control_us.empty();
  const double drift =
      has_control ? std::max(towards_change(median(before.control_us), median(after.control_us)), 1.0) : 1;
  comparison.noise = (drift - 1) + std::hypot(spread(then), spread(now));
  // Disturbances only add time, so a real change moves the fastest samples as well.
  const double ratio = std::min(towards_change(median(then), median(now)),
                                towards_change(std::ranges::min(then), std::ranges::min(now)));
  if (ratio > 1 + threshold + comparison.noise) {
    comparison.change = is_slower ? Change::slower : Change::faster;
  } else if (comparison.noise > most_noise) {
    comparison.change = Change::unclear;
  }
}

}  // namespace

Comparison compare(const Standing* before, const Standing* after, double threshold) {
  const Standing& either = after != nullptr ? *after : *before;
  Comparison comparison{.name = either.problem.name,
                        .line = either.problem.line,
                        .device = either.device,
                        .old_winner = winner_of(before),
                        .new_winner = winner_of(after)};
  if (after == nullptr) {
    comparison.change = Change::missing;
    return comparison;
  }
  comparison.failures = new_failures(before, *after);
  const bool nothing_can_run = after->count(Status::unsupported) == std::ssize(after->results);
  if (!comparison.failures.empty() || (before != nullptr && before->exercised() && nothing_can_run)) {
    comparison.change = Change::newly_failing;
  } else if (before == nullptr) {
    comparison.change = Change::added;
  } else if (before->best && after->best) {
    compare_times(comparison, *before, *after, threshold);
  } else if (before->best) {
    comparison.change = Change::missing;
  }
  if (comparison.change == Change::same && before->fails() && !after->fails()) {
    comparison.change = Change::fixed;
  }
  return comparison;
}

}  // namespace tiletune
