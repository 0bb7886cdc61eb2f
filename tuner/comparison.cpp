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

}  // namespace

void Comparer::add_move(const Standing& before, const Standing& after) {
  const std::vector<double>& then = before.results[before.best.value_or(0)].samples_us;
  const std::vector<double>& now = after.results[after.best.value_or(0)].samples_us;
  const bool is_slower = median(now) > median(then);
  const auto moved = [&](double earlier, double later) { return is_slower ? later / earlier : earlier / later; };
  Move move{.comparison = comparisons_.size(),
            .direction = is_slower ? Change::slower : Change::faster,
            // Disturbances only add time, so a real change moves the fastest samples as well.
            .ratio = std::min(moved(median(then), median(now)), moved(std::ranges::min(then), std::ranges::min(now))),
            .drift = 1,
            .spreads = std::hypot(spread(then), spread(now)),
            .is_memory_bound = !after.floor().value_or(Floor()).compute_bound};
  if (have_one_method(before, after) && !before.control_us.empty() && !after.control_us.empty()) {
    move.drift = std::max(move.drift, moved(median(before.control_us), median(after.control_us)));
  }
  if (have_one_method(before, after) && before.vendor && after.vendor) {
    const double drift = moved(before.time_of(before.vendor).value_or(1), after.time_of(after.vendor).value_or(1));
    if (before.results[*before.vendor].fingerprint == after.results[*after.vendor].fingerprint) {
      move.drift = std::max(move.drift, drift);
      memory_drifts_.insert(memory_drifts_.end(), move.is_memory_bound ? 1 : 0, std::max(drift, 1 / drift));
    }
  }
  moves_.push_back(move);
}

void Comparer::add(const Standing* before, const Standing* after) {
  const Standing& either = after != nullptr ? *after : *before;
  Comparison comparison{.name = either.problem.name,
                        .line = either.problem.line,
                        .device = either.device,
                        .old_winner = winner_of(before),
                        .new_winner = winner_of(after),
                        .failures = after != nullptr ? new_failures(before, *after) : std::vector<Result>()};
  const bool nothing_can_run = after != nullptr && after->count(Status::unsupported) == std::ssize(after->results);
  if (!comparison.failures.empty() || (nothing_can_run && before != nullptr && before->exercised())) {
    comparison.change = Change::newly_failing;
  } else if (before == nullptr) {
    comparison.change = Change::added;
  } else if (after == nullptr || (before->best && !after->best)) {
    comparison.change = Change::missing;
  } else {
    comparison.change = before->fails() && !after->fails() ? Change::fixed : Change::same;
    if (before->best) {
      add_move(*before, *after);
    }
  }
  comparisons_.push_back(std::move(comparison));
}

std::vector<Comparison> Comparer::conclude(double threshold) {
  // The control only computes. When a virtual machine's cores move between caches, some problems get faster and others
  // slower, so nearly the largest such move is noise for them all.
  std::ranges::sort(memory_drifts_, std::greater());
  const double memory_drift = memory_drifts_.empty() ? 1 : memory_drifts_[memory_drifts_.size() / 10];
  for (const Move& move : moves_) {
    Comparison& comparison = comparisons_[move.comparison];
    comparison.noise = std::max(move.drift, move.is_memory_bound ? memory_drift : 1) - 1 + move.spreads;
    if (move.ratio > 1 + threshold + comparison.noise) {
      comparison.change = move.direction;
    } else if (comparison.noise > most_noise) {
      comparison.change = Change::unclear;
    }
  }
  return std::move(comparisons_);
}

bool have_one_method(const Standing& before, const Standing& after) {
  const auto method = [](const Standing& one) {
    return std::tuple(one.device, one.environment->timing, one.environment->device.multiprocessors);
  };
  return method(before) == method(after);
}

}  // namespace tiletune
