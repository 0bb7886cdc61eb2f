#include "tests/support/made_store.hpp"

#include <algorithm>

#include "reference/reference.hpp"
#include "tuner/jobs.hpp"

namespace tiletune {

MadeStore::MadeStore(const std::string& path, const DeviceInfo& device, Timing timing)
    : store_(path, true),
      environment_{
          .device = device, .toolchain = {.name = "made up"}, .timing = timing, .rules = reference::rules_version} {}

void MadeStore::add(const Problem& problem, std::vector<Result> results, double control_us) {
  const Shelf shelf = store_.enter(environment_, {problem}).front();
  store_.set_ceilings(shelf.environment, {.launches = 1, .bytes = 1e6, .fma_flops = 1e7, .tensor_flops = 1e8});
  std::vector<Result*> pointers;
  std::ranges::transform(results, std::back_inserter(pointers), [](Result& result) { return &result; });
  store_.add(shelf, pointers);
  Race race{.control_us = {control_us}};
  for (const Result& result : results) {
    if (result.is_timed()) {
      race.field.push_back(result.id);
    }
    if (result.is_timed() && (race.entries.size() < 4 || result.vendor)) {
      race.entries.push_back({.result = result.id, .samples_us = result.samples_us});
    }
  }
  if (!race.entries.empty()) {
    store_.add(shelf, race, race.entries.front().result, {});
  }
}

std::vector<Result> MadeStore::candidates(const Problem& problem, const Selection& selection, double time_us) const {
  std::vector<Result> results;
  for (const Candidate& candidate : list_candidates(problem, environment_.device, selection)) {
    if (candidate.plan && !candidate.result.vendor) {
      results.push_back(timed(candidate.result.strategy, candidate.result.tiling, time_us));
      results.back().fingerprint = fingerprint(*candidate.plan, environment_.toolchain);
      time_us *= 1.1;
    }
  }
  return results;
}

Result timed(const std::string& strategy, const std::string& tiling, double time_us) {
  return {.strategy = strategy, .tiling = tiling, .samples_us = {0.999 * time_us, time_us, 1.001 * time_us}};
}

}  // namespace tiletune
