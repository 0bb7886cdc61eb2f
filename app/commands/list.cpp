#include <fmt/format.h>

#include "app/commands/commands.hpp"
#include "app/formats/json.hpp"
#include "app/formats/table.hpp"
#include "app/output.hpp"
#include "app/setup.hpp"
#include "catalogue/sources.hpp"

namespace tiletune {
namespace {

/// Asks the strategy about a device of each kind.
std::string where_it_runs(const Strategy& strategy) {
  std::vector<std::string> places;
  if (strategy.runs_on({.kind = DeviceKind::cpu})) {
    places.emplace_back("cpu");
  }
  for (const auto& [kind, name] : {std::pair{DeviceKind::cuda, "cuda"}, {DeviceKind::emulator, "emulator"}}) {
    if (strategy.runs_on({.kind = kind, .architecture = 90})) {
      places.push_back(
          fmt::format("{}{}", name, strategy.runs_on({.kind = kind, .architecture = 80}) ? "" : " (sm_90)"));
    }
  }
  return fmt::to_string(fmt::join(places, ", "));
}

std::string overview(const Options& options, const Selection& selection) {
  std::vector<Record> suites;
  for (const std::string& name : suite_names()) {
    suites.push_back({{"suite", name}, {"problems", std::to_string(read_source(name).size())}});
  }
  std::vector<Record> strategies;
  for (const Strategy* strategy : selection.strategies) {
    strategies.push_back(
        {{"strategy", strategy->name}, {"devices", where_it_runs(*strategy)}, {"summary", strategy->summary}});
  }
  return options.format == "json" ? records_as_json({{"suites", suites}, {"strategies", strategies}})
                                  : records_as_text(suites) + "\n" + records_as_text(strategies);
}

std::string listing_as_text(const std::vector<Standing>& standings, bool with_candidates) {
  Table problems({"name", ">count", "problem"});
  std::string text;
  for (const Standing& standing : standings) {
    problems.add({standing.problem.name, std::to_string(standing.problem.count), standing.problem.line});
    if (with_candidates) {
      Table candidates({"strategy", "tiling", "on " + standing.device});
      for (const Result& result : standing.results) {
        candidates.add(
            {result.strategy, result.tiling,
             result.status == Status::passed ? "runs" : fmt::format("{}: {}", name_of(result.status), result.reason)});
      }
      text += fmt::format("{}{}: {}\n{}", text.empty() ? "" : "\n", printable(standing.problem.name),
                          standing.problem.line, candidates.text());
    }
  }
  return with_candidates ? text : problems.text();
}

}  // namespace

Exit commands::list(const Options& options) {
  const Strategies strategies(options);
  const Selection selection = strategies.select(false);
  if (options.sources.empty()) {
    emit(options, overview(options, selection));
    return Exit::done;
  }
  std::vector<Problem> problems = read_problems(options);
  std::optional<DeviceInfo> device;
  if (options.candidates) {
    device = device_for(options, selection, problems);
    problems = covered(std::move(problems), selection, *device);
    if (problems.empty()) {
      reject_empty_selection({*device});
    }
  }
  std::vector<Standing> standings;
  standings.reserve(problems.size());
  for (Problem& problem : problems) {
    Standing& standing = standings.emplace_back(Standing{.problem = std::move(problem)});
    if (device) {
      standing.device = device->model;
      for (Candidate& candidate : list_candidates(standing.problem, *device, selection)) {
        standing.results.push_back(std::move(candidate.result));
      }
    }
  }
  emit(options, options.format == "json" ? listing_as_json(standings) : listing_as_text(standings, options.candidates));
  return Exit::done;
}

}  // namespace tiletune
