#pragma once

#include <algorithm>
#include <utility>

#include "catalogue/import/formats.hpp"
#include "catalogue/sources.hpp"

namespace tiletune {

/// As from a file named `f`, whose format has to be recognised.
inline Intake read_as_file(std::string_view text, const ReadOptions& options = {}) {
  Intake intake(options);
  if (import::is_trace(text)) {
    // In small blocks, so that every kind of token meets the end of one.
    import::read_trace([&] { return std::exchange(text, text.substr(std::min<size_t>(text.size(), 7))).substr(0, 7); },
                       "f", intake);
  } else {
    read_text(text, "f", intake);
  }
  return intake;
}

/// Each problem's line, with its count if that is not 1.
inline std::vector<std::string> lines_in(std::string_view text, const ReadOptions& options = {}) {
  std::vector<std::string> lines;
  for (const Problem& problem : read_as_file(text, options).take_problems()) {
    lines.push_back(problem.line + (problem.count > 1 ? " count=" + std::to_string(problem.count) : ""));
  }
  return lines;
}

}  // namespace tiletune
