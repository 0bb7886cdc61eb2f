#include "tuner/race.hpp"

#include <algorithm>
#include <chrono>

#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

constexpr size_t most_finalists = 4;
constexpr size_t most_vendor_finalists = 2;
// A few early samples can be this far off on a busy machine.
constexpr double contending_factor = 1.25;

constexpr size_t fewest_rounds = 7;
constexpr size_t fewest_slow_rounds = 3;
constexpr size_t most_rounds = 31;
constexpr std::chrono::seconds time_allowed(2);

bool front_is_settled(const std::vector<Runner>& runners, const std::vector<std::vector<double>>& samples) {
  std::optional<size_t> leader;
  for (size_t i = 0; i < runners.size(); ++i) {
    if (runners[i].contends && (!leader || median(samples[i]) < median(samples[*leader]))) {
      leader = i;
    }
  }
  for (size_t i = 0; leader && i < runners.size(); ++i) {
    if (runners[i].contends && !order_is_settled(samples[*leader], samples[i])) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::vector<size_t> choose_finalists(const std::vector<Result>& results) {
  std::vector<size_t> finalists;
  for (const bool vendor : {false, true}) {
    std::vector<std::pair<double, size_t>> ranking;
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].is_timed() && results[i].vendor == vendor) {
        ranking.emplace_back(median(results[i].samples_us), i);
      }
    }
    std::ranges::sort(ranking);
    ranking.resize(std::min(ranking.size(), vendor ? most_vendor_finalists : most_finalists));
    for (const auto& [time, index] : ranking) {
      if (time <= contending_factor * ranking.front().first) {
        finalists.push_back(index);
      }
    }
  }
  return finalists;
}

bool is_settled(const std::vector<Result>& results, const std::vector<Race>& races) {
  const auto settles = [&](const Race& race) {
    std::array<bool, 2> present{};
    std::array<bool, 2> raced{};
    for (const Result& result : results) {
      if (!result.is_timed()) {
        continue;
      }
      if (std::ranges::count(race.field, result.id) == 0) {
        return false;
      }
      const size_t side = result.vendor ? 1 : 0;
      present[side] = true;
      raced[side] = raced[side] || std::ranges::count(race.entries, result.id, &Race::Entry::result) > 0;
    }
    return present == raced;
  };
  return std::ranges::none_of(results, &Result::is_timed) || std::ranges::any_of(races, settles);
}

std::vector<std::vector<double>> run_rounds(const std::vector<Runner>& runners) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::vector<double>> samples(runners.size());
  for (bool last = false; !last;) {
    const size_t done = samples.front().size();
    const bool late = std::chrono::steady_clock::now() - start > time_allowed;
    last = done + 1 >= (late ? fewest_slow_rounds : most_rounds) ||
           (done + 1 >= fewest_rounds && front_is_settled(runners, samples));
    // Each round starts with another runner, so that none always follows the same one.
    for (size_t turn = 0; turn < runners.size(); ++turn) {
      const size_t index = (done + turn) % runners.size();
      samples[index].push_back(runners[index].sample(last));
    }
  }
  return samples;
}

}  // namespace tiletune
