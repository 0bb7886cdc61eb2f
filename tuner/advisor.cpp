#include "tuner/advisor.hpp"

#include <algorithm>
#include <deque>

#include "catalogue/key.hpp"
#include "reference/reference.hpp"
#include "tuner/jobs.hpp"
#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

// Bounds the time of a look-up in a crowded bucket.
constexpr size_t most_problems_consulted = 8;

/// Our timed results with their times, the winner first whatever its time, and then the fastest.
std::vector<std::pair<double, const Result*>> ranking_of(const Standing& standing) {
  std::vector<std::pair<double, const Result*>> ranking;
  for (const Result& result : standing.results) {
    if (result.is_timed() && !result.vendor) {
      const double time = median(result.samples_us);
      ranking.emplace_back(std::max(time, standing.time_of(standing.best).value_or(0)), &result);
    }
  }
  const Result* winner = standing.best ? &standing.results[*standing.best] : nullptr;
  std::ranges::stable_sort(ranking, {}, [&](const auto& one) { return std::pair(one.first, one.second != winner); });
  return ranking;
}

Advice resting_on(const Standing& standing, Match match, Advice advice) {
  advice.match = match;
  advice.evidence =
      std::make_shared<Standing>(Standing{.problem = standing.problem, .environment = standing.environment});
  return advice;
}

}  // namespace

bool Advice::is_from_other_sources() const {
  if (!evidence) {
    return false;
  }
  const Environment& then = *evidence->environment;
  const std::optional<Plan> plan = plan_for(evidence->problem, then.device);
  return then.rules != reference::rules_version || !plan || fingerprint(*plan, then.toolchain) != result.fingerprint;
}

Advisor::Advisor(Archive* archive, DeviceInfo device, Selection selection)
    : archive_(archive), device_(std::move(device)), selection_(std::move(selection)) {
  std::erase_if(selection_.strategies, [](const Strategy* strategy) { return !strategy->vendor_module.empty(); });
  selection_.breadth = Breadth::wide;
  selection_.caps_emulated_work = false;
}

std::optional<Advice> Advisor::resolve(const Result& result) {
  const auto strategy = std::ranges::find(selection_.strategies, result.strategy, &Strategy::name);
  if (strategy == selection_.strategies.end()) {
    return std::nullopt;
  }
  const auto [known, is_new] = tilings_.try_emplace(*strategy);
  for (Tiling& tiling : is_new ? selection_.tilings(**strategy, device_) : Tilings()) {
    known->second.emplace(tiling.text(), std::move(tiling));
  }
  const auto tiling = known->second.find(result.tiling);
  if (tiling == known->second.end()) {
    return std::nullopt;
  }
  return Advice{.strategy = *strategy, .tiling = tiling->second, .result = result};
}

bool Advisor::has_failed_anywhere(const Result& result) {
  const auto [known, is_new] = failed_.try_emplace(result.candidate());
  if (is_new) {
    known->second = archive_ != nullptr && archive_->has_failed(result, device_, std::nullopt);
  }
  return known->second;
}

std::optional<Advice> Advisor::exact(const Standing& standing) {
  const auto ranking = ranking_of(standing);
  for (const auto& [time, result] : ranking) {
    std::optional<Advice> advice = resolve(*result);
    if (advice && advice->plan_for(standing.problem, standing.environment->device) &&
        !(has_failed_anywhere(*result) && archive_->has_failed(*result, device_, problem_id(standing.problem)))) {
      return resting_on(standing, Match::exact, *std::move(advice));
    }
    if (result == ranking.front().second &&
        std::ranges::count(selection_.strategies, result->strategy, &Strategy::name) == 0) {
      missed_.insert(result->strategy);
    }
  }
  return std::nullopt;
}

void Advisor::each_in_bucket(const Problem& problem, const std::function<bool(const Advice&)>& visit,
                             const Standing* at_hand) {
  struct Ranked {
    double cost;
    const Result* result;
    const Standing* standing;
  };
  std::deque<Standing> read;
  std::vector<Ranked> ranked;
  for (const int64_t id : archive_ != nullptr
                              ? archive_->largest_with_key(key_text(problem), device_.model, most_problems_consulted)
                              : std::vector<int64_t>()) {
    const bool is_at_hand = at_hand != nullptr && id == problem_id(at_hand->problem);
    const Standing& standing = is_at_hand ? *at_hand : read.emplace_back(archive_->latest(id, device_.model));
    for (const auto& [time, result] : ranking_of(standing)) {
      ranked.push_back({.cost = time / standing.problem.flops, .result = result, .standing = &standing});
    }
  }
  std::ranges::stable_sort(ranked, {}, &Ranked::cost);

  std::set<std::string> seen;
  for (const auto& [cost, result, standing] : ranked) {
    std::optional<Advice> advice = seen.insert(result->candidate()).second ? resolve(*result) : std::nullopt;
    if (advice && !has_failed_anywhere(*result) && !visit(resting_on(*standing, Match::bucket, *std::move(advice)))) {
      return;
    }
  }
}

std::optional<Advice> Advisor::from_bucket(const Problem& problem) {
  std::optional<Advice> found;
  each_in_bucket(problem, [&](const Advice& advice) {
    found = advice.plan_for(problem, device_) ? std::optional(advice) : std::nullopt;
    return !found;
  });
  return found;
}

std::optional<Advice> Advisor::inferred(const Problem& problem) {
  Selection defaults = selection_;
  defaults.breadth = Breadth::defaults;
  std::vector<Candidate> candidates = list_candidates(problem, device_, defaults);
  std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.plan; });
  std::ranges::stable_sort(candidates, {}, &Candidate::guess);
  const auto sound =
      std::ranges::find_if(candidates, [&](const Candidate& one) { return !has_failed_anywhere(one.result); });
  return sound == candidates.end() ? std::nullopt : resolve(sound->result);
}

std::optional<Advice> Advisor::advise(const Problem& problem) {
  std::optional<Advice> advice =
      archive_ != nullptr ? exact(archive_->latest(problem_id(problem), device_.model)) : std::nullopt;
  advice = advice ? advice : from_bucket(problem);
  return advice ? advice : inferred(problem);
}

}  // namespace tiletune
