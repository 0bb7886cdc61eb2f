#include "app/commands/commands.hpp"
#include "app/formats/text.hpp"
#include "app/holdings.hpp"
#include "app/output.hpp"
#include "app/setup.hpp"
#include "tuner/bench.hpp"
#include "tuner/jobs.hpp"

namespace tiletune {
namespace {

/// The store's winner among the selection, if there is one, and otherwise the likeliest.
Candidate choose(const Selection& selection, const Options& options, const Problem& problem, const DeviceInfo& device) {
  const std::unique_ptr<Holdings> holdings = selection.tiling ? nullptr : holdings_if_any(options);
  const std::optional<Advice> winner = holdings
                                           ? Advisor(&holdings->archive(), device, selection)
                                                 .exact(holdings->archive().latest(problem_id(problem), device.model))
                                           : std::nullopt;
  return likeliest_candidate(
      problem, device, winner ? Selection{.strategies = {winner->strategy}, .tiling = winner->tiling} : selection);
}

}  // namespace

Exit commands::replay(const Options& options) {
  const Problem problem = only_problem(options);
  const Strategies strategies(options);
  const Selection selection = strategies.select(true);
  const DeviceInfo device = device_for(options, selection, {problem});
  const Settings settings = settings_for(options, device, {problem});
  const Candidate candidate = choose(selection, options, problem, device);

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
