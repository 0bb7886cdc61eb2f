#include <fmt/format.h>

#include <utility>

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

void write_listing_as_text(std::ostream& out, const Standings& standings) {
  Table problems({"name", ">count", "problem"});
  standings([&](const Standing& standing) {
    problems.add({standing.problem.name, std::to_string(standing.problem.count), standing.problem.line});
  });
  out << problems.text();
}

void write_candidates_as_text(std::ostream& out, const Standings& standings) {
  const char* gap = "";
  standings([&](const Standing& standing) {
    Table candidates({"strategy", "tiling", "on " + standing.device});
    for (const Result& result : standing.results) {
      candidates.add(
          {result.strategy, result.tiling,
           result.status == Status::passed ? "runs" : fmt::format("{}: {}", name_of(result.status), result.reason)});
    }
    out << std::exchange(gap, "\n") << printable(standing.problem.name) << ": " << standing.problem.line << '\n'
        << candidates.text();
  });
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
  options.shard.keep_share(problems);
  const Standings standings = [&](const auto& visit) {
    for (Problem& problem : problems) {
      Standing standing{.problem = std::move(problem), .device = device ? device->model : ""};
      for (Candidate& candidate :
           device ? list_candidates(standing.problem, *device, selection) : std::vector<Candidate>()) {
        standing.results.push_back(std::move(candidate.result));
      }
      visit(standing);
    }
  };
  const auto as_text = options.candidates ? write_candidates_as_text : write_listing_as_text;
  emit(options,
       [&](std::ostream& out) { (options.format == "json" ? write_listing_as_json : as_text)(out, standings); });
  return Exit::done;
}

}  // namespace tiletune
