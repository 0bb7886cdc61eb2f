#include "tuner/covering.hpp"

#include <algorithm>
#include <map>

#include "tuner/hash.hpp"

namespace tiletune {
namespace {

bool is_optional(const Candidate& candidate) {
  return candidate.plan && candidate.strategy->manifest.empty() && !candidate.result.vendor;
}

std::string key(const Problem& problem, const Result& result) {
  return fmt::format("{} {} {}", problem.line, result.strategy, result.tiling);
}

/// A problem on which a tiling could run.
struct Option {
  std::string key;
  size_t problem;
  bool thorough;
  double work;
};

}  // namespace

Covering::Covering(const std::vector<Problem>& problems, const DeviceInfo& device, const Selection& selection) {
  std::map<std::pair<std::string, std::string>, std::vector<Option>> by_tiling;
  for (size_t index = 0; index < problems.size(); ++index) {
    std::map<std::string, std::vector<Option>> by_strategy;
    for (const Candidate& candidate : list_candidates(problems[index], device, selection)) {
      if (candidate.plan && is_optional(candidate)) {
        const Option option{.key = key(problems[index], candidate.result),
                            .problem = index,
                            .thorough = candidate.plan->thorough,
                            .work = candidate.plan->work};
        by_strategy[candidate.result.strategy].push_back(option);
        by_tiling[{candidate.result.strategy, candidate.result.tiling}].push_back(option);
      }
    }
    for (const auto& [strategy, options] : by_strategy) {
      chosen_.insert(std::ranges::min(options, {}, &Option::work).key);
    }
  }
  // A strategy's tilings go round the thorough problems, and so meet all their types and layouts between them.
  std::map<std::pair<std::string, size_t>, int> load;
  for (const auto& [name, options] : by_tiling) {
    const Option best = std::ranges::min(options, {}, [&, &strategy = name.first](const Option& option) {
      return std::tuple(!option.thorough, !chosen_.contains(option.key), load[{strategy, option.problem}], option.work);
    });
    chosen_.insert(best.key);
    ++load[{name.first, best.problem}];
  }
}

void Covering::apply(const Problem& problem, std::vector<Candidate>& candidates) const {
  for (Candidate& candidate : candidates) {
    if (is_optional(candidate) && !chosen_.contains(key(problem, candidate.result))) {
      candidate.skip("the gate runs this tiling on another problem; --exhaustive runs it here too");
    }
  }
}

void keep_random_sample(const Problem& problem, uint64_t seed, std::vector<Candidate>& candidates) {
  const auto lot = [&](const Candidate& candidate) {
    return hash_of(fmt::format("{} {}", seed, key(problem, candidate.result)));
  };
  std::map<const Strategy*, std::string> drawn;
  for (const Candidate& candidate : candidates) {
    if (is_optional(candidate)) {
      drawn[candidate.strategy] = std::max(drawn[candidate.strategy], lot(candidate));
    }
  }
  for (Candidate& candidate : candidates) {
    if (is_optional(candidate) && lot(candidate) != drawn[candidate.strategy]) {
      candidate.skip("a random problem runs one tiling of each strategy; --exhaustive runs all");
    }
  }
}

}  // namespace tiletune
