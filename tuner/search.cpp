#include "tuner/search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace tiletune {
namespace {

// Two points are less alike for each tunable in which they differ, the more so the further apart its values are,
// and if only one of them is a power of two.
constexpr float cost_of_differing = 0.05F;
constexpr float cost_of_distance = 0.5F;
constexpr float cost_of_oddness = 0.3F;
constexpr float noise = 0.01F;
// How many standard deviations of hope an untried point gets.
constexpr float optimism = 2;
// Where no strategy has made a guess, the hardware's liking for powers of two stands in.
constexpr float handicap_of_oddness = 0.3F;
// Guesses are rough.
constexpr float trust_in_guesses = 0.5F;
// The model's memory grows with this. Later measurements still count as tried.
constexpr size_t largest_basis = 256;

}  // namespace

Search::Search(const std::vector<Point>& points)
    : started_(points.size()), remaining_(points.size()), speeds_(points.size()), variances_(points.size(), 1) {
  std::map<std::pair<int, size_t>, std::set<int>> values;
  double best_guess = INFINITY;
  for (const Point& point : points) {
    for (size_t i = 0; i < point.tunables.size(); ++i) {
      values[{point.family, i}].insert(point.tunables[i]);
    }
    best_guess = std::min(best_guess, point.guess.value_or(INFINITY));
  }
  for (const Point& point : points) {
    families_.push_back(point.family);
    uint64_t& odd = odd_tunables_.emplace_back();
    std::vector<float>& position = positions_.emplace_back();
    for (size_t i = 0; i < point.tunables.size(); ++i) {
      const std::set<int>& all = values[{point.family, i}];
      position.push_back(static_cast<float>(std::distance(all.begin(), all.find(point.tunables[i]))) /
                         static_cast<float>(std::max<size_t>(all.size() - 1, 1)));
      odd |= static_cast<uint64_t>(std::popcount(static_cast<unsigned>(point.tunables[i])) > 1) << (i % 64);
    }
    priors_.push_back(point.guess > 0
                          ? trust_in_guesses * static_cast<float>(best_guess / point.guess.value_or(0))
                          : trust_in_guesses - (handicap_of_oddness * static_cast<float>(std::popcount(odd))));
  }
}

float Search::likeness(size_t first, size_t second) const {
  if (families_[first] != families_[second]) {
    return 0;
  }
  float cost = cost_of_oddness * std::popcount(odd_tunables_[first] ^ odd_tunables_[second]);
  for (size_t i = 0; i < positions_[first].size(); ++i) {
    const float distance = std::abs(positions_[first][i] - positions_[second][i]);
    cost += distance > 0 ? cost_of_differing + (cost_of_distance * distance) : 0;
  }
  return std::exp(-cost);
}

void Search::start(size_t point) {
  if (started_[point]) {
    return;
  }
  started_[point] = true;
  --remaining_;
  if (basis_.size() == largest_basis) {
    return;
  }
  // Variances do not depend on what will be measured, so the points of one batch already keep apart.
  std::vector<float> row(started_.size());
  for (size_t other = 0; other < row.size(); ++other) {
    row[other] = likeness(point, other);
  }
  for (const std::vector<float>& earlier : rows_) {
    const float weight = earlier[point];
    std::ranges::transform(row, earlier, row.begin(), [&](float value, float part) { return value - (weight * part); });
  }
  const float pivot = std::sqrt(std::max(variances_[point], 0.0F) + noise);
  for (size_t other = 0; other < row.size(); ++other) {
    row[other] /= pivot;
    variances_[other] -= row[other] * row[other];
  }
  basis_.push_back(point);
  pivots_.push_back(pivot);
  rows_.push_back(std::move(row));
}

void Search::observe(size_t point, std::optional<double> time) {
  start(point);
  speeds_[point] = time > 0 ? 1 / time.value_or(0) : 0;
}

/// In standard deviations of what was measured. Squared speeds, unlike times, tell the good points apart and lump the
/// bad.
std::vector<float> Search::expected_speeds() const {
  const double fastest = std::max(speeds_.empty() ? 0 : std::ranges::max(speeds_), 1e-30);
  std::vector<float> surprises;
  for (const size_t point : basis_) {
    surprises.push_back(static_cast<float>(std::pow(speeds_[point] / fastest, 2)) - priors_[point]);
  }
  const auto count = static_cast<float>(std::max<size_t>(basis_.size(), 1));
  const float mean = std::reduce(surprises.begin(), surprises.end()) / count;
  std::ranges::for_each(surprises, [&](float& surprise) { surprise -= mean; });
  const float deviation = std::max(
      std::sqrt(std::inner_product(surprises.begin(), surprises.end(), surprises.begin(), 0.0F) / count), 0.05F);

  std::vector<float> expected(priors_.size());
  for (size_t i = 0; i < basis_.size(); ++i) {
    const float weight = (surprises[i] - expected[basis_[i]]) / pivots_[i];
    std::ranges::transform(expected, rows_[i], expected.begin(),
                           [&](float sum, float part) { return sum + (weight * part); });
  }
  std::ranges::transform(expected, priors_, expected.begin(),
                         [&](float learnt, float prior) { return (learnt + prior) / deviation; });
  return expected;
}

std::vector<size_t> Search::propose(size_t count) {
  const std::vector<float> expected = expected_speeds();
  std::vector<size_t> proposals;
  while (proposals.size() < count && remaining_ > 0) {
    size_t best = 0;
    float highest = -INFINITY;
    for (size_t point = 0; point < expected.size(); ++point) {
      const float hope = expected[point] + (optimism * std::sqrt(std::max(variances_[point], 0.0F)));
      if (hope > highest && !started_[point]) {
        highest = hope;
        best = point;
      }
    }
    start(best);
    proposals.push_back(best);
  }
  return proposals;
}

}  // namespace tiletune
