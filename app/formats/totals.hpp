#pragma once

#include "tuner/standing.hpp"

namespace tiletune {

/// Sums over the problems of one device. Times are weighted by `count`, so they are those of one step of a model.
struct Totals {
  int64_t problems = 0;
  double calls = 0;  ///< Of the problems that have a winner.
  double winners_us = 0;

  /// These are over the problems that also have a vendor library's time.
  int64_t compared = 0;
  double compared_calls = 0;
  double logarithms = 0;
  double vendor_us = 0;
  double faster_us = 0;  ///< With whichever is faster, for each problem.

  int64_t unsteady = 0;
  int64_t untried_candidates = 0;
  int64_t untried_problems = 0;

  void add(const Standing& standing);

  /// A sentence for each thing that there is to say.
  [[nodiscard]] std::vector<std::string> sentences() const;
};

/// Three significant digits, and never an exponent.
std::string brief(double value);
std::string duration(double us);

/// "1 problem", "2 problems"
std::string counted(double count, std::string_view noun);

}  // namespace tiletune
