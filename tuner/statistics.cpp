#include "tuner/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace tiletune {
namespace {

// Rivals this close are a tie.
constexpr double negligible = 0.005;

double quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)], position - std::floor(position));
}

}  // namespace

double median(const std::vector<double>& samples) { return quantile(samples, 0.5); }

double spread(const std::vector<double>& samples) {
  const double middle = median(samples);
  return middle > 0 ? (quantile(samples, 0.75) - quantile(samples, 0.25)) / middle : 0;
}

bool order_is_settled(const std::vector<double>& leader, const std::vector<double>& rival) {
  // Ratios within a round cancel the drift of clocks and temperature.
  std::vector<double> ratios(leader.size());
  std::ranges::transform(rival, leader, ratios.begin(), std::divides());
  // About the 95% interval of a median, as in the notch of a box plot.
  const double margin = 1.58 * spread(ratios) / std::sqrt(static_cast<double>(ratios.size()));
  return margin < negligible || median(ratios) - 1 > margin;
}

}  // namespace tiletune
