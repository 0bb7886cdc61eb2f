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

/// Compares two stores a problem at a time. Times are judged at the end, as each problem tells of the machine too.
class Comparer {
 public:
  /// Either standing may be null.
  void add(const Standing* before, const Standing* after);

  /// `threshold` is the fraction by which times must differ, beyond their noise.
  std::vector<Comparison> conclude(double threshold);

 private:
  /// Each ratio is above 1 in the direction in which the winner's time has moved.
  struct Move {
    size_t comparison;
    Change direction;
    double ratio;
    double drift;  ///< Of kernels that are the same in both stores, in this problem's race.
    double spreads;
    bool is_memory_bound;
  };

  void add_move(const Standing& before, const Standing& after);

  std::vector<Comparison> comparisons_;
  std::vector<Move> moves_;
  /// How far the vendor library has moved, either way, on each problem that memory bounds.
  std::vector<double> memory_drifts_;
};

/// Whether they were timed on one device, with as many threads and the same cache.
bool have_one_method(const Standing& before, const Standing& after);

}  // namespace tiletune
