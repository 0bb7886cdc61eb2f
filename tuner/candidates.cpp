#include "tuner/candidates.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <set>

#include "kernels/vendor/module.hpp"

namespace tiletune {
namespace {

constexpr size_t gpu_quota = 48;
constexpr size_t cpu_quota = 12;
constexpr int own_quota = 3;
// The guesses are rough, but not this rough.
constexpr double hopeless_factor = 5;
// About two seconds.
constexpr double most_emulated_work = 1e8;

std::optional<Refusal> missing_library(const Strategy& strategy) {
  const Refusal* refusal =
      strategy.vendor_module.empty() ? nullptr : std::get_if<Refusal>(&vendor::load_module(strategy.vendor_module));
  return refusal != nullptr ? std::optional(*refusal) : std::nullopt;
}

/// Keeps a quota of the best guesses, and each strategy's own best few, as guesses compare worst across strategies.
void keep_promising(std::vector<Candidate>& candidates, size_t quota) {
  std::vector<std::pair<double, size_t>> ranking;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (const std::optional<Plan>& plan = candidates[i].plan; plan && plan->cycles) {
      ranking.emplace_back(*plan->cycles, i);
    }
  }
  std::ranges::sort(ranking);
  std::map<const Strategy*, int> ahead;
  for (size_t rank = 0; rank < ranking.size(); ++rank) {
    const auto [cycles, index] = ranking[rank];
    const int own_rank = ahead[candidates[index].strategy]++;
    if (own_rank > 0 &&
        ((rank >= quota && own_rank >= own_quota) || cycles > hopeless_factor * ranking.front().first)) {
      candidates[index].strategy = nullptr;
    }
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.strategy == nullptr; });
}

/// Skips what would take the emulator too long, though never the cheapest built-in candidate or a user's cheapest.
void cap_work(std::vector<Candidate>& candidates) {
  const auto work = [](const Candidate& candidate) { return candidate.plan ? candidate.plan->work : INFINITY; };
  std::vector<Candidate*> by_work;
  std::ranges::transform(candidates, std::back_inserter(by_work), [](Candidate& candidate) { return &candidate; });
  std::ranges::stable_sort(by_work, {}, [&](const Candidate* candidate) { return work(*candidate); });
  std::set<std::string> represented;
  for (Candidate* candidate : by_work) {
    if (candidate->plan && !represented.insert(candidate->strategy->manifest).second &&
        work(*candidate) > most_emulated_work) {
      candidate->skip(
          fmt::format("{:.1e} steps are too many for the emulator; --exhaustive runs it", work(*candidate)));
    }
  }
}

}  // namespace

double Candidate::guess() const { return plan ? plan->cycles.value_or(DBL_MAX) : INFINITY; }

void Candidate::skip(std::string reason) {
  plan.reset();
  result.status = Status::skipped;
  result.reason = std::move(reason);
}

Tilings Selection::tilings(const Strategy& strategy, const DeviceInfo& device) const {
  if (!strategy.runs_on(device)) {
    return {};
  }
  Tilings all = strategy.defaults(device);
  if (strategy.wide && (tiling || breadth == Breadth::wide)) {
    all = std::move(all) + strategy.wide(device);
  }
  if (tiling) {
    std::erase_if(all, [&](const Tiling& one) { return !one.includes(*tiling); });
  }
  return all;
}

bool Selection::covers(const std::string& op, const DeviceInfo& device) const {
  return std::ranges::any_of(strategies,
                             [&](const Strategy* one) { return one->op == op && !tilings(*one, device).empty(); });
}

Candidate make_candidate(const Strategy& strategy, const Tiling& tiling, const Problem& problem,
                         const DeviceInfo& device) {
  Candidate candidate{
      .strategy = &strategy,
      .result = {.strategy = strategy.name, .tiling = tiling.text(), .vendor = !strategy.vendor_module.empty()}};
  Planned planned = strategy.plan(problem, tiling, device);
  Plan* plan = std::get_if<Plan>(&planned);
  std::optional<Refusal> refusal = plan != nullptr ? broken_limit(*plan, device) : std::get<Refusal>(planned);
  refusal = refusal ? refusal : missing_library(strategy);
  if (refusal) {
    candidate.result.status = Status::unsupported;
    candidate.result.reason = refusal->reason;
  } else {
    candidate.result.approximate = plan->arithmetic == Arithmetic::approximate;
    candidate.plan = std::move(*plan);
  }
  return candidate;
}

std::vector<Candidate> list_candidates(const Problem& problem, const DeviceInfo& device, const Selection& selection) {
  std::vector<Candidate> candidates;
  for (const Strategy* strategy : selection.strategies) {
    if (strategy->is_for(problem)) {
      for (const Tiling& tiling : selection.tilings(*strategy, device)) {
        candidates.push_back(make_candidate(*strategy, tiling, problem, device));
      }
    }
  }
  if (selection.breadth == Breadth::promising && !selection.tiling) {
    keep_promising(candidates, device.is_gpu() ? gpu_quota : cpu_quota);
  }
  if (device.kind == DeviceKind::emulator && selection.caps_emulated_work) {
    cap_work(candidates);
  }
  return candidates;
}

}  // namespace tiletune
