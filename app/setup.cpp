#include "app/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalogue/sources.hpp"
#include "catalogue/text.hpp"
#include "kernels/external/strategy.hpp"
#include "tuner/devices/cpu.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/trial.hpp"

namespace tiletune {

bool passes(const std::vector<std::string>& patterns, const std::string& name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return pattern == name || matches_glob(pattern, name);
         });
}

std::vector<Problem> read_filtered(const std::string& source, const Options& options) {
  std::vector<Problem> problems = read_source(source);
  std::erase_if(problems, [&](const Problem& problem) { return !passes(options.filters, problem.name); });
  return problems;
}

std::vector<Problem> read_problems(const Options& options) {
  std::vector<Problem> problems;
  for (const std::string& source : options.sources) {
    std::ranges::move(read_filtered(source, options), std::back_inserter(problems));
  }
  if (problems.empty()) {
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

DeviceInfo chosen_device(const Options& options) {
  return options.device ? find_device(*options.device, options.threads) : default_device(options.threads);
}

DeviceInfo device_for(const Options& options, const Selection& selection, const std::vector<Problem>& problems) {
  const DeviceInfo device = chosen_device(options);
  const bool own_cannot_run = !device.is_gpu() && !options.kernels.empty();
  const bool falls_back = !options.device && (own_cannot_run || covered(problems, selection, device).empty());
  return falls_back ? find_device("emulator", options.threads) : device;
}

Settings settings_for(const Options& options, const DeviceInfo& device, const std::vector<Problem>& problems) {
  const int64_t host_bytes = host_memory_bytes();
  for (const Problem& problem : problems) {
    check_memory(problem, device, host_bytes);
  }
  return {.device = device, .threads = options.threads, .seed = options.seed, .timeout = options.timeout};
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
