#pragma once

#include <vector>

namespace tiletune {

double median(const std::vector<double>& samples);

/// The interquartile range over the median.
double spread(const std::vector<double>& samples);

/// Whether more rounds would not change which of two rivals is faster, or that they tie.
/// Their samples must come in pairs, one of each from the same round.
bool order_is_settled(const std::vector<double>& leader, const std::vector<double>& rival);

}  // namespace tiletune
