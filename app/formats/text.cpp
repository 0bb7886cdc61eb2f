#include "app/formats/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "app/formats/table.hpp"
#include "app/output.hpp"
#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

using Standings = std::vector<const Standing*>;

// One fault tends to show on many problems and tilings.
constexpr int failures_shown_per_strategy = 5;

/// Three significant digits, and never an exponent.
std::string brief(double value) {
  const int decimals = value > 0 ? 2 - static_cast<int>(std::floor(std::log10(value))) : 0;
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 6));
}

std::string duration(double us) { return us < 1000 ? brief(us) + " us" : brief(us / 1000) + " ms"; }

int64_t count_run(const Standing& standing) {
  return std::ranges::count_if(standing.results,
                               [](const Result& result) { return result.status < Status::unsupported; });
}

std::vector<std::string> winner_row(const Standing& standing) {
  const std::string passed = fmt::format("{}/{}", standing.count(Status::passed), count_run(standing));
  const std::optional<size_t> shown = standing.best ? standing.best : standing.vendor;
  if (!shown) {
    return {standing.problem.name, "-", "-", "-", "-", "-", "-", passed};
  }
  const Result& winner = standing.results[*shown];
  const double time = median(winner.samples_us);
  const bool in_flops = standing.floor && standing.floor->compute_bound;
  return {standing.problem.name,
          winner.strategy + (winner.approximate ? " (approximate)" : ""),
          duration(time),
          fmt::format("{:.1f}%", 100 * spread(winner.samples_us)),
          in_flops ? brief(standing.problem.flops / time / 1e6) + " TFLOP/s"
                   : brief(standing.problem.bytes() / time / 1e3) + " GB/s",
          standing.floor ? fmt::format("{:.0f}%", 100 * standing.floor->time_us / time) : "-",
          standing.vendor ? fmt::format("{:.2f}x", median(standing.results[*standing.vendor].samples_us) / time) : "-",
          passed,
          winner.tiling};
}

std::string winners(const Standings& standings) {
  Table table({"problem", "winner", ">time", ">spread", ">rate", ">of floor", ">vs vendor", ">passed", "tiling"});
  double logarithms = 0;
  int compared = 0;
  for (const Standing* standing : standings) {
    table.add(winner_row(*standing));
    if (standing->best && standing->vendor) {
      logarithms += std::log(median(standing->results[*standing->vendor].samples_us) /
                             median(standing->results[*standing->best].samples_us));
      ++compared;
    }
  }
  return table.text() + (compared > 1 ? fmt::format("{:.2f}x the vendor library over {} problems (geometric mean)\n",
                                                    std::exp(logarithms / compared), compared)
                                      : "");
}

std::string verdicts(const Standings& standings) {
  std::map<std::string, std::array<int, 4>> counts;
  for (const Standing* standing : standings) {
    for (const Result& result : standing->results) {
      constexpr std::array column_of_status{0, 1, 1, 1, 1, 2, 3};
      ++counts[result.strategy].at(column_of_status.at(static_cast<size_t>(result.status)));
    }
  }
  Table table({"strategy", ">passed", ">failed", ">unsupported", ">skipped"});
  for (const auto& [strategy, count] : counts) {
    table.add({strategy, fmt::to_string(count[0]), fmt::to_string(count[1]), fmt::to_string(count[2]),
               fmt::to_string(count[3])});
  }
  return table.text();
}

std::string indented(std::string_view text) {
  std::string result = "  ";
  for (const char letter : printable(text)) {
    result += letter == '\n' ? "\n  " : std::string(1, letter);
  }
  return result + '\n';
}

std::string failures(const Standings& standings) {
  std::string text;
  std::map<std::string, int> counts;
  std::set<std::string> reasons;
  for (const Standing* standing : standings) {
    for (const Result& result : standing->results) {
      // The same compiler error comes back for every problem.
      const bool is_news =
          is_failure(result.status) && (result.status != Status::compile_error || reasons.insert(result.reason).second);
      if (is_news && ++counts[result.strategy] <= failures_shown_per_strategy) {
        text +=
            fmt::format("\n{}{}: {} {} on {}\n{}{}", name_of(result.status),
                        result.vendor ? " (a vendor library's, so not counted)" : "", result.strategy, result.tiling,
                        printable(standing->problem.name), indented(result.reason), indented(result.reproduce));
      }
    }
    if (!standing->exercised() && !standing->results.empty() &&
        reasons.insert(standing->results.front().reason).second) {
      text += fmt::format("\nnothing can run {}\n{}", printable(standing->problem.name),
                          indented(standing->results.front().strategy + ": " + standing->results.front().reason));
    }
  }
  for (const auto& [strategy, count] : counts) {
    if (count > failures_shown_per_strategy) {
      text += fmt::format("\n{} has {} more failures; --format json lists them all\n", strategy,
                          count - failures_shown_per_strategy);
    }
  }
  return text;
}

}  // namespace

std::string describe(const DeviceInfo& device) {
  if (device.kind == DeviceKind::cpu) {
    return fmt::format("cpu ({}, {} thread{})", device.model, device.multiprocessors,
                       device.multiprocessors == 1 ? "" : "s");
  }
  return device.kind == DeviceKind::cuda ? fmt::format("{} ({})", device.id, device.model) : device.id;
}

std::string summary(const Standing& standing) {
  if (!standing.exercised()) {
    return "no candidate can run";
  }
  std::string text = fmt::format("{} of {} passed", standing.count(Status::passed), count_run(standing));
  if (standing.best) {
    const Result& winner = standing.results[*standing.best];
    text += fmt::format(", {} wins in {}", winner.strategy, duration(median(winner.samples_us)));
  }
  return text + (std::ranges::all_of(standing.results, &Result::reused) ? " (from the store)" : "");
}

std::string results_as_text(const std::vector<Standing>& standings) {
  std::vector<Standings> groups;
  for (const Standing& standing : standings) {
    const auto group = std::ranges::find_if(groups, [&](const Standings& members) {
      return members.front()->device == standing.device && members.front()->timed == standing.timed;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&standing);
  }
  std::string text;
  for (const Standings& group : groups) {
    text += fmt::format("{}{}, {} problem{}\n{}{}", text.empty() ? "" : "\n", printable(group.front()->device),
                        group.size(), group.size() == 1 ? "" : "s",
                        group.front()->timed ? winners(group) : verdicts(group), failures(group));
  }
  return text;
}

}  // namespace tiletune
