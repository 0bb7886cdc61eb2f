#include "tuner/quest.hpp"

#include <algorithm>

#include "tuner/jobs.hpp"

namespace tiletune {

Quest::Quest(const Problem& problem, const DeviceInfo& device, Selection selection)
    : problem_(problem), device_(device), standing_{.problem = problem, .device = device.model} {
  selection.breadth = Breadth::wide;
  std::vector<Point> points;
  std::map<std::string, int> families;
  for (const Strategy* strategy : selection.strategies) {
    const Tilings tilings = strategy->is_for(problem) ? selection.tilings(*strategy, device) : Tilings();
    const size_t before = options_.size() + fixtures_.size();
    for (const Tiling& tiling : tilings) {
      const Candidate made = make_candidate(*strategy, tiling, problem, device);
      if (made.plan && made.result.vendor) {
        fixtures_.push_back({.strategy = strategy, .tiling = tiling});
      } else if (made.plan) {
        Point point{.guess = made.plan->cycles};
        std::string family = strategy->name;
        for (const auto& [name, value] : tiling.tunables) {
          family += ' ' + name;
          point.tunables.push_back(value);
        }
        point.family = families.try_emplace(family, families.size()).first->second;
        points.push_back(std::move(point));
        places_[made.result.candidate()] = options_.size();
        options_.push_back({.strategy = strategy, .tiling = tiling});
      }
    }
    if (!tilings.empty() && options_.size() + fixtures_.size() == before) {
      fixtures_.push_back({.strategy = strategy, .tiling = tilings.front()});
    }
  }
  search_ = std::make_unique<Search>(points);
}

Candidate Quest::candidate(const Option& option) const {
  Candidate made = make_candidate(*option.strategy, option.tiling, problem_, device_);
  made.is_known = has_begun_;
  return made;
}

void Quest::suggest(const Result& result) {
  if (const auto place = places_.find(result.candidate());
      place != places_.end() && !search_->has_started(place->second)) {
    search_->start(place->second);
    chosen_.push_back(place->second);
  }
}

bool Quest::recall(const Result& stored, const Toolchain& toolchain) {
  const auto place = places_.find(stored.candidate());
  if (place != places_.end() && stored.status != Status::skipped &&
      fingerprint(candidate(options_[place->second]).plan.value_or(Plan()), toolchain) == stored.fingerprint) {
    suggest(stored);
    return true;
  }
  return false;
}

std::vector<Candidate> Quest::next_round() {
  std::vector<Candidate> candidates;
  std::ranges::transform(chosen_, std::back_inserter(candidates),
                         [&](size_t place) { return candidate(options_[place]); });
  for (const size_t place : search_->propose(has_begun_ ? Search::batch : (chosen_.empty() ? 1 : 0))) {
    chosen_.push_back(place);
    candidates.push_back(candidate(options_[place]));
    candidates.back().is_known = false;
  }
  std::ranges::transform(fixtures_, std::back_inserter(candidates),
                         [&](const Option& option) { return candidate(option); });
  has_begun_ = true;
  return candidates;
}

void Quest::learn(Standing standing) {
  standing_ = std::move(standing);
  for (Result& result : standing_.results) {
    if (!result.reused) {
      measured_.insert(result.candidate());
    }
    result.reused = !measured_.contains(result.candidate());
    suggest(result);  // The store's champion joins a contest uninvited.
    if (const auto place = places_.find(result.candidate()); place != places_.end()) {
      search_->observe(place->second, result.time_us());
    }
  }
}

Standing Quest::conclusion() const {
  Standing standing = standing_;
  std::set<std::string> tried;
  std::ranges::transform(standing.results, std::inserter(tried, tried.end()), &Result::candidate);
  for (const auto& [strategy, tiling] : options_) {
    Result untried{.strategy = strategy->name,
                   .tiling = tiling.text(),
                   .status = Status::skipped,
                   .reason = std::string(out_of_budget)};
    if (!tried.contains(untried.candidate())) {
      standing.results.push_back(std::move(untried));
    }
  }
  return standing;
}

}  // namespace tiletune
