#include "tuner/search.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

namespace tiletune {
namespace {

std::vector<Point> cube_of_points() {
  std::vector<Point> points;
  for (int index = 0; index < 8 * 8 * 8; ++index) {
    points.push_back({.tunables = {1 << (index % 8), 1 << (index / 8 % 8), 1 << (index / 64)}});
  }
  return points;
}

TEST(Search, FindsTheBottomOfABowlInATenthOfItsPoints) {
  const std::vector<Point> points = cube_of_points();
  Search search(points);
  double best = INFINITY;
  for (size_t spent = 0; spent < points.size() / 10; spent += Search::batch) {
    for (const size_t point : search.propose(Search::batch)) {
      const std::vector<int>& at = points[point].tunables;
      const double time = 10 + std::pow(std::log2(at[0]) - 5, 2) + std::pow(std::log2(at[1]) - 2, 2) +
                          std::pow(std::log2(at[2]) - 4, 2);
      search.observe(point, time);
      best = std::min(best, time);
    }
  }
  EXPECT_EQ(best, 10);
}

TEST(Search, ProposesEachPointOnceEvenIfAllFail) {
  Search search(cube_of_points());
  std::multiset<size_t> proposed;
  for (int round = 0; round < 200; ++round) {
    for (const size_t point : search.propose(Search::batch)) {
      search.observe(point, std::nullopt);
      proposed.insert(point);
    }
  }
  EXPECT_EQ(proposed.size(), 512);
  EXPECT_EQ(std::set(proposed.begin(), proposed.end()).size(), 512);
}

}  // namespace
}  // namespace tiletune
