#include "app/gate.hpp"

#include <algorithm>

#include "catalogue/errors.hpp"
#include "catalogue/operation.hpp"
#include "catalogue/random_problems.hpp"
#include "tuner/covering.hpp"

namespace tiletune {
namespace {

// A kernel for one type, one layout and whole tiles still accepts about one draw in a thousand.
constexpr int most_draws_in_vain = 20'000;
constexpr int draws_for_own_kernel = 8;

bool can_run(const Problem& problem, const Selection& selection, const DeviceInfo& device) {
  return std::ranges::any_of(selection.strategies, [&](const Strategy* strategy) {
    return strategy->is_for(problem) &&
           std::ranges::any_of(selection.tilings(*strategy, device), [&](const Tiling& tiling) {
             return make_candidate(*strategy, tiling, problem, device).plan.has_value();
           });
  });
}

std::vector<Problem> draw_problems(int count, uint64_t seed, const Selection& selection,
                                   const std::vector<DeviceInfo>& devices) {
  std::vector<const Operation*> selected;
  for (const Operation& operation : operations()) {
    if (std::ranges::any_of(devices,
                            [&](const DeviceInfo& device) { return selection.covers(operation.name, device); })) {
      selected.push_back(&operation);
    }
  }
  std::vector<Problem> problems;
  Dice dice(seed);
  for (int in_vain = 0; !selected.empty() && std::ssize(problems) < count && in_vain < most_draws_in_vain; ++in_vain) {
    Problem problem = random_problem(*selected[problems.size() % selected.size()], dice);
    if (std::ranges::any_of(devices, [&](const DeviceInfo& device) { return can_run(problem, selection, device); })) {
      problem.name = fmt::format("random-{}-{}", problems.size(), problem.name);
      problems.push_back(std::move(problem));
      in_vain = 0;
    }
  }
  return problems;
}

}  // namespace

std::vector<Batch> read_batches(const Options& options, const Selection& selection,
                                const std::vector<DeviceInfo>& devices) {
  std::vector<Batch> batches;
  const bool by_default = options.sources.empty() && options.random == 0;
  std::vector<std::string> sources = options.sources;
  const bool has_gate = std::erase(sources, "gate") > 0 || by_default;
  if (!sources.empty()) {
    batches.push_back({.origin = Batch::Origin::user, .problems = read_filtered(sources, options)});
  }
  if (has_gate) {
    batches.push_back({.origin = Batch::Origin::gate, .problems = read_filtered({"gate"}, options)});
  }
  if (batches.empty() && !options.sets.empty()) {
    throw InputError("--set changes the problems of a source, and not random ones");
  }
  if (options.random > 0) {
    std::vector<Problem> drawn = draw_problems(options.random, options.seed, selection, devices);
    if (drawn.empty()) {
      throw InputError("the selected strategies can run none of the random problems; give them problems of your own");
    }
    std::erase_if(drawn, [&](const Problem& problem) { return !passes(options.filters, problem.name); });
    batches.push_back({.origin = Batch::Origin::random, .problems = std::move(drawn)});
  }
  // No suite can have ragged problems for every type and layout that a kernel might be written for.
  for (const Strategy* strategy : selection.strategies) {
    if (by_default && options.filters.empty() && !strategy->manifest.empty()) {
      const Selection alone{.strategies = {strategy}, .tiling = selection.tiling};
      std::ranges::move(draw_problems(draws_for_own_kernel, options.seed, alone, devices),
                        std::back_inserter(batches.front().problems));
    }
  }
  if (std::ranges::all_of(batches, [](const Batch& batch) { return batch.problems.empty(); })) {
    reject_empty_filter(options);
  }
  return batches;
}

Agenda agenda_for(const Batch& batch, const Options& options, Selection selection, const DeviceInfo& device) {
  if (batch.origin == Batch::Origin::user) {
    return {.problems = covered(batch.problems, selection, device), .selection = std::move(selection)};
  }
  selection.breadth = Breadth::defaults;
  Agenda agenda{.problems = covered(batch.problems, selection, device), .selection = selection};
  // These problems were not chosen for the selection, so those that it cannot take are no fault of it.
  // If it takes none, they stay to show why.
  const auto is_refused = [&](const Problem& problem) { return !can_run(problem, selection, device); };
  if (!std::ranges::all_of(agenda.problems, is_refused)) {
    std::erase_if(agenda.problems, is_refused);
  }
  if (options.exhaustive || selection.tiling) {
    return agenda;
  }
  if (batch.origin == Batch::Origin::random) {
    agenda.thin_out = [seed = options.seed](const Problem& problem, std::vector<Candidate>& candidates) {
      keep_random_sample(problem, seed, candidates);
    };
  } else {
    agenda.thin_out = [covering = Covering(agenda.problems, device, selection)](const Problem& problem,
                                                                                std::vector<Candidate>& candidates) {
      covering.apply(problem, candidates);
    };
  }
  return agenda;
}

}  // namespace tiletune
