#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tiletune {

/// The separators that spreadsheets save.
constexpr std::string_view csv_separators = ",;\t|";

struct CsvRow {
  int line = 0;
  std::vector<std::string> cells;  ///< Without padding, and without empty ones at the end.
};

/// Visits the rows that are neither empty nor one cell that starts with `#`, until `visit` returns false.
/// Throws an InputError for a quote that is never closed, or a row beyond the limits.
void read_csv(std::string_view text, char separator, const std::string& file,
              const std::function<bool(const CsvRow&)>& visit);

}  // namespace tiletune
