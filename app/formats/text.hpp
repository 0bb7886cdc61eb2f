#pragma once

#include "app/formats/table.hpp"
#include "kernels/device_info.hpp"
#include "tuner/standing.hpp"

// Results for people to read.
namespace tiletune {

/// "cpu (AMD EPYC, 2 threads)"
std::string describe(const DeviceInfo& device);

/// One line on how a problem fared.
std::string summary(const Standing& standing);

/// For each device a table of winners or, where nothing was timed, of strategies. Then each failure in full, and the
/// totals.
std::string results_as_text(const Standings& standings, Style style);

}  // namespace tiletune
