#include "catalogue/csv.hpp"

#include <csv.h>

#include <memory>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr size_t longest_row = 1 << 20;

/// What libcsv's callbacks fill in.
struct Pending {
  CsvRow row;
  bool is_complete = false;
};

void add_cell(void* text, size_t size, void* pending) {
  static_cast<Pending*>(pending)->row.cells.emplace_back(trimmed({static_cast<const char*>(text), size}));
}

void end_row(int /*letter*/, void* pending) { static_cast<Pending*>(pending)->is_complete = true; }

}  // namespace

void read_csv(std::string_view text, char separator, const std::string& file,
              const std::function<bool(const CsvRow&)>& visit) {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, 1 << 16);

  Pending pending;
  size_t row_bytes = 0;
  for (Lines lines(text); lines.advance();) {
    auto& [row, is_complete] = pending;
    if (row_bytes == 0 && trimmed(lines.line()).starts_with('#') &&
        lines.line().find(separator) == std::string_view::npos) {
      continue;
    }
    row.line = row_bytes == 0 ? lines.number() : row.line;
    row_bytes += lines.line().size() + 1;
    if (row_bytes > longest_row) {
      throw InputError("{}:{}: the row is longer than the limit of {} MiB; is a quote left open?", file, row.line,
                       longest_row >> 20);
    }
    for (const std::string_view part : {lines.line(), std::string_view("\n")}) {
      csv_parse(&parser, part.data(), part.size(), add_cell, end_row, &pending);
    }
    if (is_complete) {
      while (!row.cells.empty() && row.cells.back().empty()) {
        row.cells.pop_back();
      }
      if (!row.cells.empty() && !visit(row)) {
        return;
      }
      row.cells.clear();
      is_complete = false;
      row_bytes = 0;
    }
  }
  if (row_bytes > 0) {
    throw InputError("{}:{}: a quote in this row is never closed", file, pending.row.line);
  }
}

}  // namespace tiletune
