// How many measurements the search needs on recorded tuning spaces, to come within 5% of the best.
// usage: search_spaces SPACE.csv[.gz]...
// Below a header, each row has whole-number tunables and then a time, which is empty for a failure.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <span>

#include "catalogue/csv.hpp"
#include "catalogue/input.hpp"
#include "tuner/search.hpp"
#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

constexpr int seeds = 200;
constexpr double near_enough = 1.05;

struct Space {
  std::vector<Point> points;
  std::vector<std::optional<double>> times;
  double best = INFINITY;
};

Space read_space(const std::string& path) {
  Space space;
  size_t tunables = 0;
  read_csv(Input(path).text(), ',', path, [&](const CsvRow& row) {
    if (tunables == 0) {
      tunables = row.cells.size() - 1;
      return true;
    }
    Point& point = space.points.emplace_back();
    for (size_t i = 0; i < tunables; ++i) {
      point.tunables.push_back(std::stoi(row.cells.at(i)));
    }
    space.times.push_back(row.cells.size() > tunables ? std::optional(std::stod(row.cells.back())) : std::nullopt);
    space.best = std::min(space.best, space.times.back().value_or(INFINITY));
    return true;
  });
  return space;
}

/// These spaces have no guesses, so the search starts from a batch of random points. A whole batch always counts.
double measurements_needed(const Space& space, Search search, int seed) {
  std::mt19937 random(seed);
  std::vector<size_t> batch(Search::batch);
  std::ranges::generate(batch, [&] { return random() % space.points.size(); });
  for (size_t spent = batch.size();; spent += batch.size()) {
    for (const size_t point : batch) {
      if (space.times[point].value_or(INFINITY) <= near_enough * space.best) {
        return static_cast<double>(spent);
      }
      search.observe(point, space.times[point]);
    }
    batch = search.propose(Search::batch);
  }
}

}  // namespace
}  // namespace tiletune

int main(int count, char** arguments) {
  using namespace tiletune;
  for (const std::string path : std::span(arguments + 1, count - 1)) {
    const Space space = read_space(path);
    const Search fresh(space.points);
    std::vector<double> needed;
    for (int seed = 0; seed < seeds; ++seed) {
      needed.push_back(measurements_needed(space, fresh, seed));
    }
    fmt::print("{}: {} points, median of {} seeds {}\n", path, space.points.size(), seeds, median(needed));
  }
}
