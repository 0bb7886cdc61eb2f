#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>

#include "app/commands/commands.hpp"
#include "app/formats/junit.hpp"
#include "app/formats/text.hpp"
#include "app/gate.hpp"
#include "app/output.hpp"
#include "app/progress.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/shrink.hpp"
#include "tuner/system/files.hpp"

namespace tiletune {
namespace {

struct GateLeg : Leg {
  Batch::Origin origin;
};

std::vector<GateLeg> plan_legs(const Options& options, const Selection& selection) {
  std::vector<Fleet> fleets = chosen_fleets(options);
  if (options.devices.empty()) {
    fleets.push_back({find_device("emulator", options.threads)});
  }
  for (Fleet& fleet : fleets) {
    fleet.front().few_persistent_cubes = fleet.front().kind == DeviceKind::emulator;
  }
  const std::vector<DeviceInfo> devices = first_of_each(fleets);
  const std::vector<Batch> batches = read_batches(options, selection, devices);
  std::vector<GateLeg> legs;
  for (const Fleet& fleet : fleets) {
    for (const Batch& batch : batches) {
      if (Agenda agenda = agenda_for(batch, options, selection, fleet.front()); !agenda.problems.empty()) {
        legs.push_back({leg_for(std::move(agenda), fleet, options, {.fenced = true}), batch.origin});
      }
    }
  }
  if (legs.empty()) {
    reject_empty_selection(devices);
  }
  return legs;
}

/// Shrinks the first failure of each strategy, and puts the small problems in front, where they are read first.
void add_shrunk_failures(Session& session, const Strategies& strategies, std::vector<Standing>& standings) {
  std::set<std::string> done;
  std::vector<Standing> shrunk;
  for (Standing& standing : standings) {
    for (Result& result : standing.results) {
      if (!result.fails() || result.status == Status::compile_error || !done.insert(result.strategy).second) {
        continue;
      }
      spdlog::info("shrinking the failure of {} on {}", result.strategy, standing.problem.name);
      if (std::optional<Standing> small =
              shrink(session, standing.problem, strategies.named(result.strategy), result)) {
        result.reason += "; it also fails on the smaller " + small->problem.line;
        small->problem.name = "shrunk-" + small->problem.name;
        shrunk.push_back(*std::move(small));
      }
    }
  }
  standings.insert(standings.begin(), shrunk.begin(), shrunk.end());
}

/// What a user's kernel has done over all problems and devices.
struct Usage {
  std::set<std::string> tilings;
  std::set<std::string> exercised_tilings;
  std::map<std::string, int> excuses;
};

Usage usage_of(const std::string& strategy, const std::vector<Standing>& standings) {
  Usage usage;
  for (const Standing& standing : standings) {
    for (const Result& result : standing.results) {
      if (result.strategy == strategy) {
        usage.tilings.insert(result.tiling);
        if (result.status < Status::unsupported || result.status == Status::unverified) {
          usage.exercised_tilings.insert(result.tiling);
        } else {
          // Why it could not run where it was accepted says more than why it was not accepted.
          usage.excuses[result.reason] += result.fingerprint.empty() ? 1 : 1000;
        }
      }
    }
  }
  return usage;
}

std::vector<std::string> unverified_strategies(const std::vector<Standing>& standings) {
  std::vector<std::string> gaps;
  std::set<std::string> unverified;
  for (const Standing& standing : standings) {
    for (const Result& result : standing.results) {
      if (result.status == Status::unverified && unverified.insert(result.strategy).second) {
        gaps.push_back(
            fmt::format("{} is unverified on {}: {}", result.strategy, standing.problem.name, result.reason));
      }
    }
  }
  return gaps;
}

/// Why the gate fails although no candidate did: something that was to be checked never ran.
std::vector<std::string> find_gaps(const Selection& selection, const std::vector<Standing>& standings,
                                   const Shard& shard) {
  std::vector<std::string> gaps = unverified_strategies(standings);
  bool has_own = false;
  for (const Strategy* strategy : selection.strategies) {
    if (strategy->manifest.empty()) {
      continue;
    }
    has_own = true;
    const Usage usage = usage_of(strategy->name, standings);
    if (usage.tilings.empty() && shard.count > 1) {
      continue;  // Its problems fell to other shards.
    }
    if (usage.exercised_tilings.empty()) {
      const auto commonest =
          std::ranges::max_element(usage.excuses, {}, [](const auto& excuse) { return excuse.second; });
      gaps.push_back(fmt::format("{} was never exercised: {}", strategy->name,
                                 usage.excuses.empty() ? "no problem here is a " + strategy->op : commonest->first));
    } else if (usage.exercised_tilings.size() < usage.tilings.size()) {
      spdlog::warn("{} of the {} tilings of {} ran on no problem",
                   usage.tilings.size() - usage.exercised_tilings.size(), usage.tilings.size(), strategy->name);
    }
  }
  std::set<std::string> settled;
  for (const Standing& standing : standings) {
    if (standing.exercised()) {
      settled.insert(standing.problem.line);
    }
  }
  for (const Standing& standing : standings) {
    if (!has_own && settled.insert(standing.problem.line).second) {
      gaps.push_back("no candidate can run " + standing.problem.name);
    }
  }
  return gaps;
}

std::string tally(const std::vector<Standing>& standings, size_t gaps) {
  size_t passed = 0;
  size_t failed = gaps;
  size_t skipped = 0;
  for (const Standing& standing : standings) {
    passed += standing.count(Status::passed);
    failed += std::ranges::count_if(standing.results, &Result::fails);
    skipped += standing.count(Status::skipped);
  }
  return fmt::format("{} passed, {} failed, {} skipped", passed, failed, skipped);
}

}  // namespace

Exit commands::check(const Options& options) {
  const Strategies strategies(options);
  const Selection selection = strategies.select(true);
  std::vector<GateLeg> legs = plan_legs(options, selection);
  const auto store = options.db ? std::make_unique<Store>(options.store_path(), true) : nullptr;

  std::vector<Standing> standings;
  for (GateLeg& leg : legs) {
    std::vector<Standing> more = leg.session->run(leg.agenda, store.get(), Progress(leg.device, leg.agenda).observer());
    if (leg.origin == Batch::Origin::random) {
      add_shrunk_failures(*leg.session, strategies, more);
    }
    std::ranges::move(more, std::back_inserter(standings));
    leg.session.reset();
  }

  const std::vector<std::string> gaps = find_gaps(selection, standings, options.shard);
  if (options.junit) {
    write_file(*options.junit, results_as_junit(standings, gaps));
  }
  for (const std::string& gap : gaps) {
    spdlog::error("tiletune: {}", printable(gap));
  }
  if (options.format == "table") {
    emit(options,
         fmt::format("{}\n{}\n", results_as_text(each_of(standings), Style::plain), tally(standings, gaps.size())));
  } else {
    emit_results(options, each_of(standings));
  }
  const auto has_failure = [](const Standing& standing) {
    return std::ranges::any_of(standing.results, &Result::fails);
  };
  return gaps.empty() && std::ranges::none_of(standings, has_failure) ? Exit::done : Exit::failed;
}

}  // namespace tiletune
