#include "app/formats/csv.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/output.hpp"
#include "catalogue/text.hpp"
#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

void append_text(std::string& row, std::string_view given) {
  std::string text = printable(given);
  if (const std::string_view start = trimmed(text).substr(0, 1);
      start == "=" || start == "+" || start == "-" || start == "@") {
    text.insert(0, 1, '\'');
  }
  // Spreadsheets in many countries split at semicolons.
  if (std::ranges::none_of(
          text, [](char letter) { return letter == ',' || letter == ';' || letter == '"' || letter == '\n'; })) {
    row += text;
  } else {
    row += fmt::format("\"{}\"", fmt::join(split(text, '"'), "\"\""));
  }
}

}  // namespace

void write_csv_row(std::ostream& out, const std::vector<Cell>& cells) {
  std::string row;
  for (const Cell& cell : cells) {
    if (const auto* text = std::get_if<std::string_view>(&cell)) {
      append_text(row, *text);
    } else if (const std::optional<double> number = std::get<std::optional<double>>(cell)) {
      row += fmt::to_string(*number);
    }
    row += &cell == &cells.back() ? '\n' : ',';
  }
  out << row;
}

void write_results_as_csv(std::ostream& out, const Standings& standings) {
  out << "name,count,line,device,floor_us,strategy,tiling,vendor,best,status,time_us,spread,reason\n";
  standings([&](const Standing& standing) {
    const Problem& problem = standing.problem;
    const std::optional<double> floor_us = standing.floor_us();
    for (size_t index = 0; index < standing.results.size(); ++index) {
      const Result& result = standing.results[index];
      write_csv_row(out, {problem.name, static_cast<double>(problem.count), problem.line, standing.device, floor_us,
                          result.strategy, result.tiling, result.vendor ? "true" : "false",
                          standing.best == index ? "true" : "false", name_of(result.status), result.time_us(),
                          result.is_timed() ? std::optional(spread(result.samples_us)) : std::nullopt, result.reason});
    }
  });
}

}  // namespace tiletune
