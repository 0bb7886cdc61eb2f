#pragma once

#include "app/formats/table.hpp"
#include "tuner/standing.hpp"

namespace tiletune {

std::string results_as_json(const std::vector<Standing>& standings);

/// The same without results. A standing's candidates are listed if it has a device: "passed" then means "would run".
std::string listing_as_json(const std::vector<Standing>& standings);

/// Named lists of flat records.
std::string records_as_json(const std::vector<std::pair<std::string, std::vector<Record>>>& lists);

/// With each invalid byte replaced by U+FFFD.
std::string valid_utf8(std::string_view text);

}  // namespace tiletune
