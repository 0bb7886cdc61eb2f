#include "app/formats/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "app/formats/totals.hpp"
#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

// One fault tends to show on many problems and tilings.
constexpr int failures_shown_per_strategy = 5;

int64_t count_run(const Standing& standing) {
  return std::ranges::count_if(standing.results,
                               [](const Result& result) { return result.status < Status::unsupported; });
}

std::vector<std::string> winner_row(const Standing& standing) {
  const std::string passed = fmt::format("{}/{}", standing.count(Status::passed), count_run(standing));
  const std::optional<size_t> shown = standing.best ? standing.best : standing.vendor;
  if (!shown) {
    return {standing.problem.name, standing.untried() > 0 ? "untried" : "-", "-", "-", "-", "-", "-", passed, ""};
  }
  const Result& winner = standing.results[*shown];
  const double time = median(winner.samples_us);
  const std::optional<Floor> floor = standing.floor();
  const bool in_flops = floor && floor->compute_bound;
  return {standing.problem.name,
          winner.strategy + (winner.approximate ? " (approximate)" : ""),
          duration(time),
          fmt::format("{:.1f}%", 100 * spread(winner.samples_us)),
          in_flops ? brief(standing.problem.flops / time / 1e6) + " TFLOP/s"
                   : brief(standing.problem.bytes() / time / 1e3) + " GB/s",
          floor ? fmt::format("{:.0f}%", 100 * floor->time_us / time) : "-",
          standing.vendor ? fmt::format("{:.2f}x", median(standing.results[*standing.vendor].samples_us) / time) : "-",
          passed,
          winner.tiling};
}

/// The problems of one device that were timed, or those that were not.
class Section {
 public:
  Section(const Standing& first, Style style)
      : device_(first.device),
        is_timed_(first.is_timed()),
        style_(style),
        winners_({"problem", "winner", ">time", ">spread", ">rate", ">of floor", ">vs vendor", ">passed", "tiling"},
                 style) {}

  [[nodiscard]] bool takes(const Standing& standing) const {
    return standing.device == device_ && standing.is_timed() == is_timed_;
  }

  void add(const Standing& standing) {
    totals_.add(standing);
    if (is_timed_) {
      winners_.add(winner_row(standing));
    }
    for (const Result& result : standing.results) {
      constexpr std::array column_of_status{0, 1, 1, 1, 1, 2, 3, 4};
      ++verdicts_[result.strategy].at(column_of_status.at(static_cast<size_t>(result.status)));
      add_if_failure(result, standing.problem);
    }
    if (standing.fails() && !standing.exercised() && !standing.results.empty()) {
      if (const Result& first = standing.results.front(); reasons_.insert(first.reason).second) {
        tell("nothing can run " + standing.problem.name, first.strategy + ": " + first.reason);
      }
    }
  }

  [[nodiscard]] std::string text() const {
    const std::string heading =
        literal(device_ + ", " + counted(static_cast<double>(totals_.problems), "problem"), style_);
    std::string text = style_ == Style::markdown ? "### " + heading + "\n\n" : heading + '\n';
    text += (is_timed_ ? winners_.text() : verdicts()) + failures_;
    for (const auto& [strategy, count] : told_) {
      if (count > failures_shown_per_strategy) {
        text += fmt::format("\n{} has {} more failures; --format json lists them all\n", literal(strategy, style_),
                            count - failures_shown_per_strategy);
      }
    }
    const std::vector<std::string> sentences = totals_.sentences();
    return sentences.empty() ? text : fmt::format("{}\n{}\n", text, fmt::join(sentences, "\n"));
  }

 private:
  void tell(const std::string& heading, const std::string& details) {
    failures_ += fmt::format("\n{}\n{}", literal(heading, style_), block(details, style_));
  }

  void add_if_failure(const Result& result, const Problem& problem) {
    // The same compiler error comes back for every problem.
    const bool is_news =
        is_failure(result.status) && (result.status != Status::compile_error || reasons_.insert(result.reason).second);
    if (is_news && ++told_[result.strategy] <= failures_shown_per_strategy) {
      tell(fmt::format("{}{}: {} on {}", name_of(result.status),
                       result.vendor ? " (a vendor library's, so not counted)" : "", result.candidate(), problem.name),
           result.reason + '\n' + result.reproduce);
    }
  }

  [[nodiscard]] std::string verdicts() const {
    Table table({"strategy", ">passed", ">failed", ">unsupported", ">skipped", ">unverified"}, style_);
    for (const auto& [strategy, count] : verdicts_) {
      table.add({strategy, fmt::to_string(count[0]), fmt::to_string(count[1]), fmt::to_string(count[2]),
                 fmt::to_string(count[3]), fmt::to_string(count[4])});
    }
    return table.text();
  }

  std::string device_;
  bool is_timed_;
  Style style_;
  Table winners_;
  Totals totals_;
  std::map<std::string, std::array<int, 5>> verdicts_;
  std::string failures_;
  std::map<std::string, int> told_;
  std::set<std::string> reasons_;
};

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
    return standing.untried() > 0 ? std::string(out_of_budget) : "no candidate can run";
  }
  std::string text = fmt::format("{} of {} passed", standing.count(Status::passed), count_run(standing));
  if (standing.best) {
    const Result& winner = standing.results[*standing.best];
    text += fmt::format(", {} wins in {}", winner.strategy, duration(median(winner.samples_us)));
  }
  return text + (std::ranges::all_of(standing.results, &Result::reused) ? " (from the store)" : "");
}

std::string results_as_text(const Standings& standings, Style style) {
  std::vector<Section> sections;
  standings([&](const Standing& standing) {
    const auto section = std::ranges::find_if(sections, [&](const Section& one) { return one.takes(standing); });
    (section == sections.end() ? sections.emplace_back(standing, style) : *section).add(standing);
  });
  std::string text;
  for (const Section& section : sections) {
    text += (text.empty() ? "" : "\n") + section.text();
  }
  return text;
}

}  // namespace tiletune
