#include "app/formats/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tiletune {
namespace {

constexpr double widest_sound_spread = 0.5;

}  // namespace

void Totals::add(const Standing& standing) {
  ++problems;
  const int64_t untried = standing.untried();
  if (untried > 0 && untried == std::ssize(standing.results)) {
    ++untried_problems;
  } else {
    untried_candidates += untried;
  }
  const auto count = static_cast<double>(standing.problem.count);
  const std::optional<double> ours = standing.time_of(standing.best);
  const std::optional<double> theirs = standing.time_of(standing.vendor);
  if (ours) {
    unsteady += spread(standing.results[standing.best.value_or(0)].samples_us) > widest_sound_spread ? 1 : 0;
    calls += count;
    winners_us += count * *ours;
  }
  if (ours && theirs) {
    ++compared;
    compared_calls += count;
    logarithms += std::log(*theirs / *ours);
    vendor_us += count * *theirs;
    faster_us += count * std::min(*ours, *theirs);
  }
}

std::vector<std::string> Totals::sentences() const {
  std::vector<std::string> sentences;
  if (unsteady > 0) {
    sentences.push_back(
        fmt::format("The times of {} spread by over {:.0f}%. If the machine was busy, run again with --fresh.",
                    counted(unsteady, "winner"), 100 * widest_sound_spread));
  }
  if (untried_candidates + untried_problems > 0) {
    sentences.push_back(fmt::format("The budget left {}{} untried; the same command goes on from here.",
                                    untried_problems > 0 ? counted(untried_problems, "whole problem") + " and " : "",
                                    counted(untried_candidates, "candidate")));
  }
  if (compared > 1) {
    sentences.push_back(fmt::format("{:.2f}x the vendor library over {} problems (geometric mean).",
                                    std::exp(logarithms / static_cast<double>(compared)), compared));
  }
  if (calls > 1) {
    sentences.push_back(
        fmt::format("A step of {} takes {} on the winners.", counted(calls, "call"), duration(winners_us)));
  }
  if (calls > 1 && compared > 0) {
    sentences.push_back(fmt::format(
        "Taking the winners where they are faster would save {} a step: {:.0f}% of the vendor library's {}{}.",
        duration(vendor_us - faster_us), 100 * (1 - (faster_us / vendor_us)), duration(vendor_us),
        compared_calls < calls ? fmt::format(" for the {} that it has", counted(compared_calls, "call")) : ""));
  }
  return sentences;
}

std::string brief(double value) {
  const int decimals = value > 0 ? 2 - static_cast<int>(std::floor(std::log10(value))) : 0;
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 6));
}

std::string duration(double us) {
  return us < 1e3 ? brief(us) + " us" : (us < 1e6 ? brief(us / 1e3) + " ms" : brief(us / 1e6) + " s");
}

std::string counted(double count, std::string_view noun) {
  return fmt::format("{:.0f} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tiletune
