#pragma once

#include "tuner/standing.hpp"

namespace tiletune {

/// The worst first.
enum class Change : uint8_t { newly_failing, slower, unclear, missing, faster, fixed, added, same };

constexpr std::array<std::string_view, 8> change_names{
    "newly failing", "slower", "too noisy to tell", "missing", "faster", "fixed", "new", "same"};

constexpr std::string_view name_of(Change change) { return change_names.at(static_cast<size_t>(change)); }

constexpr bool is_regression(Change change) { return change <= Change::slower; }

/// One problem's winner in an old store against its winner in a new one.
struct Comparison {
  std::string name;
  std::string line;
  std::string device;
  Change change = Change::same;
  std::optional<Result> old_winner;
  std::optional<Result> new_winner;
  double noise = 0;              ///< By how much of a time the two could differ by chance.
  std::vector<Result> failures;  ///< Of candidates that did not fail before.
};

/// Either standing may be null. `threshold` is the fraction by which times must differ, beyond their noise.
Comparison compare(const Standing* before, const Standing* after, double threshold);

}  // namespace tiletune
