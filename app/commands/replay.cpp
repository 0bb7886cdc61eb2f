#include <algorithm>
#include <filesystem>

#include "app/commands/commands.hpp"
#include "app/formats/text.hpp"
#include "app/output.hpp"
#include "app/setup.hpp"
#include "tuner/bench.hpp"
#include "tuner/jobs.hpp"

namespace tiletune {
namespace {

/// Narrows the selection to the store's winner among it, if there is one.
void prefer_winner(Selection& selection, const Options& options, const Problem& problem, const DeviceInfo& device) {
  if (std::error_code ignored;
      selection.tiling || !(options.db || std::filesystem::exists(options.store_path(), ignored))) {
    return;
  }
  const auto strategy_of = [&](const Result& result) {
    return std::ranges::find(selection.strategies, result.strategy, &Strategy::name);
  };
  const auto is_selected = [&](const Result& result) { return strategy_of(result) != selection.strategies.end(); };
  for (const Standing& standing : Store(options.store_path(), false).standings(is_selected)) {
    if (standing.problem.line == problem.line && standing.device == device.model && standing.best) {
      const Result& winner = standing.results[*standing.best];
      const Selection narrow{.strategies = {*strategy_of(winner)}, .tiling = Tiling::parse(winner.tiling)};
      selection = narrow.covers(problem.op, device) ? narrow : selection;
      return;
    }
  }
}

}  // namespace

Exit commands::replay(const Options& options) {
  const Problem problem = only_problem(options);
  const Strategies strategies(options);
  Selection selection = strategies.select(true);
  const DeviceInfo device = device_for(options, selection, {problem});
  const Settings settings = settings_for(options, device, {problem});
  prefer_winner(selection, options, problem, device);
  const Candidate candidate = likeliest_candidate(problem, device, selection);

  CompilePool pool(device, options.threads, true);
  PendingJob job(candidate.plan.value_or(Plan()), pool);
  // With no inspectors the host compares, so that a profiler sees the candidate's launches alone.
  const Trial trial = make_trial(problem, reference::reference_for(problem).kinds(problem).back(), options.seed, false);
  Bench bench(settings.bench(), open_device(device));
  bench.load(trial.header, trial.file);
  bench.validate(job.wait());
  emit(options, fmt::format("{} {} passed on {}, on {}\n", candidate.result.strategy, candidate.result.tiling,
                            printable(problem.name), describe(device)));
  return Exit::done;
}

}  // namespace tiletune
