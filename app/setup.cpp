#include "app/setup.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "app/commands/commands.hpp"
#include "app/output.hpp"
#include "catalogue/sources.hpp"
#include "catalogue/text.hpp"
#include "kernels/external/strategy.hpp"
#include "tuner/devices/cpu.hpp"
#include "tuner/devices/cuda.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/trial.hpp"

namespace tiletune {
namespace {

std::vector<Setting> assignments(const char* option, const std::vector<std::string>& texts) {
  std::vector<Setting> settings;
  for (const std::string_view text : texts) {
    const size_t sign = text.find('=');
    if (sign == std::string_view::npos) {
      throw InputError("{} takes a field, an equals sign and a value, and not {}", option, excerpt(text));
    }
    settings.push_back({.name = lower_case(trimmed(text.substr(0, sign))),
                        .text = std::string(trimmed(text.substr(sign + 1))),
                        .place = fmt::format("{} {}", option, excerpt(text))});
  }
  return settings;
}

}  // namespace

bool passes(const std::vector<std::string>& patterns, const std::string& name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return pattern == name || matches_glob(pattern, name);
         });
}

std::vector<Problem> read_filtered(const std::vector<std::string>& sources, const Options& options) {
  Intake intake({.overrides = assignments("--set", options.sets),
                 .columns = assignments("--column", options.columns),
                 .format = options.from});
  for (const std::string& source : sources) {
    read_source(source, intake);
  }
  const bool is_import = options.command == commands::import_files;
  if (intake.problems().empty() && !is_import) {
    throw InputError("nothing here has an equivalent; {}", intake.tally().text());
  }
  if (intake.has_imported() || !intake.tally().notes.empty() || is_import) {
    spdlog::info("{}", printable(intake.tally().text()));
  }
  std::vector<Problem> problems = intake.problems().empty() ? std::vector<Problem>() : intake.take_problems();
  std::erase_if(problems, [&](const Problem& problem) { return !passes(options.filters, problem.name); });
  return problems;
}

std::vector<Problem> read_problems(const Options& options) {
  std::vector<Problem> problems = read_filtered(options.sources, options);
  if (problems.empty() && !options.filters.empty()) {
    reject_empty_filter(options);
  }
  return problems;
}

void reject_empty_filter(const Options& options) {
  throw InputError("no problem's name matches --filter {}", fmt::join(options.filters, " or "));
}

Strategies::Strategies(const Options& options) : options_(options) {
  for (const std::string& path : options.kernels) {
    Strategy strategy = external::load_strategy(path);
    if (std::ranges::count(all(), strategy.name, &Strategy::name) > 0) {
      throw InputError("{}: there already is a strategy named {}", path, strategy.name);
    }
    own_.push_back(std::move(strategy));
  }
}

std::vector<const Strategy*> Strategies::all() const {
  std::vector<const Strategy*> strategies;
  const auto address = [](const Strategy& strategy) { return &strategy; };
  std::ranges::transform(built_in_strategies(), std::back_inserter(strategies), address);
  std::ranges::transform(own_, std::back_inserter(strategies), address);
  return strategies;
}

const Strategy& Strategies::named(const std::string& name) const {
  const std::vector<const Strategy*> strategies = all();
  return **std::ranges::find(strategies, name, &Strategy::name);
}

Selection Strategies::select(bool own_first) const {
  Selection selection{.strategies = all(),
                      .breadth = options_.exhaustive ? Breadth::wide : Breadth::promising,
                      .caps_emulated_work = !options_.exhaustive};
  std::vector<std::string> names;
  std::ranges::transform(selection.strategies, std::back_inserter(names), &Strategy::name);
  for (const std::string& pattern : options_.strategies) {
    if (std::ranges::none_of(names, [&](const std::string& name) { return passes({pattern}, name); })) {
      throw InputError("{}", unknown_name("strategy", pattern, names));
    }
  }
  const bool own_alone = own_first && !own_.empty() && options_.strategies.empty();
  std::erase_if(selection.strategies, [&](const Strategy* strategy) {
    return own_alone ? strategy->manifest.empty() : !passes(options_.strategies, strategy->name);
  });
  if (options_.tiling) {
    selection.tiling = Tiling::parse(*options_.tiling);
  }
  return selection;
}

std::vector<Problem> covered(std::vector<Problem> problems, const Selection& selection, const DeviceInfo& device) {
  std::vector<const Strategy*> present = selection.strategies;
  std::erase_if(present, [&](const Strategy* strategy) { return selection.tilings(*strategy, device).empty(); });
  std::erase_if(problems, [&](const Problem& problem) {
    return std::ranges::none_of(present, [&](const Strategy* strategy) { return strategy->is_for(problem); });
  });
  return problems;
}

void reject_empty_selection(const std::vector<DeviceInfo>& devices) {
  std::vector<std::string> names;
  std::ranges::transform(devices, std::back_inserter(names), &DeviceInfo::id);
  throw InputError(
      "no selected strategy and tiling is for these problems on {}; `tiletune list` shows where each "
      "strategy runs, and `list --candidates` its tilings",
      fmt::join(names, " or "));
}

std::vector<Fleet> chosen_fleets(const Options& options) {
  const auto own_gpu_for = [&](const DeviceInfo& first) {
    const bool is_shared = first.kind == DeviceKind::cuda && options.shard.local_rank > 0;
    const std::vector<DeviceInfo> gpus = is_shared ? find_gpus().gpus : std::vector{first};
    return gpus[options.shard.local_rank % gpus.size()];
  };
  if (options.devices.empty()) {
    return {{own_gpu_for(default_device(options.threads))}};
  }
  std::vector<Fleet> fleets;
  for (const std::string& given : options.devices) {
    const std::string name = lower_case(trimmed(given));
    const DeviceInfo device =
        name == "cuda" ? own_gpu_for(find_device(name, options.threads)) : find_device(name, options.threads);
    const auto fleet = std::ranges::find(fleets, device.model, [](const Fleet& one) { return one.front().model; });
    if (fleet == fleets.end()) {
      fleets.push_back({device});
    } else if (std::ranges::count(*fleet, device.id, &DeviceInfo::id) == 0) {
      fleet->push_back(device);
    }
  }
  return fleets;
}

std::vector<DeviceInfo> first_of_each(const std::vector<Fleet>& fleets) {
  std::vector<DeviceInfo> devices;
  std::ranges::transform(fleets, std::back_inserter(devices), [](const Fleet& fleet) { return fleet.front(); });
  return devices;
}

DeviceInfo chosen_device(const Options& options) {
  const std::vector<Fleet> fleets = chosen_fleets(options);
  if (fleets.size() > 1) {
    throw InputError("this command takes one --device");
  }
  return fleets.front().front();
}

DeviceInfo device_for(const Options& options, const Selection& selection, const std::vector<Problem>& problems) {
  const DeviceInfo device = chosen_device(options);
  const bool own_cannot_run = !device.is_gpu() && !options.kernels.empty();
  const bool falls_back = options.devices.empty() && (own_cannot_run || covered(problems, selection, device).empty());
  return falls_back ? find_device("emulator", options.threads) : device;
}

Settings settings_for(const Options& options, const DeviceInfo& device, const std::vector<Problem>& problems,
                      Settings settings) {
  const int64_t host_bytes = host_memory_bytes();
  for (const Problem& problem : problems) {
    check_memory(problem, device, host_bytes);
  }
  settings.device = device;
  settings.threads = options.threads;
  settings.seed = options.seed;
  settings.timeout = options.timeout;
  return settings;
}

Leg leg_for(Agenda agenda, const Fleet& fleet, const Options& options, const Settings& settings) {
  options.shard.keep_share(agenda.problems);
  Settings complete = settings_for(options, fleet.front(), agenda.problems, settings);
  complete.twins.assign(fleet.begin() + 1, fleet.end());
  return {.device = fleet.front(), .agenda = std::move(agenda), .session = std::make_unique<Session>(complete)};
}

Problem only_problem(const Options& options) {
  std::vector<Problem> problems = read_problems(options);
  if (problems.size() > 1) {
    throw InputError("this command takes one problem, and these are {}; choose with --filter NAME", problems.size());
  }
  return std::move(problems.front());
}

Candidate likeliest_candidate(const Problem& problem, const DeviceInfo& device, const Selection& selection) {
  std::vector<Candidate> candidates = list_candidates(problem, device, selection);
  if (candidates.empty()) {
    reject_empty_selection({device});
  }
  const auto best = std::ranges::min_element(candidates, {}, [&](const Candidate& candidate) {
    if (!candidate.plan) {
      return std::pair<bool, double>(true, INFINITY);
    }
    return std::pair(candidate.result.vendor,
                     device.kind == DeviceKind::emulator ? candidate.plan->work : candidate.plan->cycles.value_or(0));
  });
  if (!best->plan) {
    throw Fault(Status::unsupported,
                fmt::format("{} cannot run {}: {}", best->result.strategy, problem.name, best->result.reason));
  }
  return std::move(*best);
}

}  // namespace tiletune
