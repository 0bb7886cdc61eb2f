#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace tiletune {

/// A candidate, as a search sees it.
struct Point {
  int family = 0;  ///< Only points of one family say anything about each other. They have the same tunables.
  std::vector<int> tunables;
  std::optional<double> guess;  ///< At the time, in any unit.
};

/// Looks for the fastest of many points in few measurements. It models speed as a Gaussian process over the tunables,
/// and proposes the points whose speed could plausibly be highest.
class Search {
 public:
  /// As many as it proposes between two looks at the results. More would keep more compilers busy, and find less.
  static constexpr size_t batch = 4;

  explicit Search(const std::vector<Point>& points);

  /// Notes that a point is being measured. Proposed points are so already.
  void start(size_t point);
  /// No time means that it failed.
  void observe(size_t point, std::optional<double> time);
  /// Up to `count` points that have not been started.
  std::vector<size_t> propose(size_t count);

  [[nodiscard]] bool has_started(size_t point) const { return started_[point]; }
  [[nodiscard]] size_t remaining() const { return remaining_; }

 private:
  [[nodiscard]] float likeness(size_t first, size_t second) const;
  [[nodiscard]] std::vector<float> expected_speeds() const;

  std::vector<int> families_;
  /// Each tunable as its rank among the family's values, from 0 to 1.
  std::vector<std::vector<float>> positions_;
  /// A bit for each tunable that is not a power of two.
  std::vector<uint64_t> odd_tunables_;
  std::vector<float> priors_;
  std::vector<bool> started_;
  size_t remaining_;
  std::vector<double> speeds_;

  /// The points that the model rests on, and for each a row of the inverse Cholesky factor times the covariances.
  std::vector<size_t> basis_;
  std::vector<std::vector<float>> rows_;
  std::vector<float> pivots_;
  std::vector<float> variances_;
};

}  // namespace tiletune
