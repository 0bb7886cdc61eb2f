#include "app/formats/table.hpp"

#include <algorithm>

#include "app/output.hpp"

namespace tiletune {
namespace {

// One long cell pushes its own row aside, and not all the others.
constexpr size_t widest_column = 100;

size_t letters_in(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

Table::Table(const std::vector<std::string>& headings) : widths_(headings.size()) {
  std::vector<std::string> row;
  for (const std::string& heading : headings) {
    to_the_right_.push_back(heading.starts_with('>'));
    row.push_back(heading.substr(to_the_right_.back() ? 1 : 0));
  }
  add(std::move(row));
}

void Table::add(std::vector<std::string> row) {
  for (size_t column = 0; column < row.size(); ++column) {
    row[column] = printable(row[column]);
    std::ranges::replace(row[column], '\n', ' ');
    widths_[column] = std::max(widths_[column], std::min(letters_in(row[column]), widest_column));
  }
  rows_.push_back(std::move(row));
}

std::string Table::text() const {
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths_[column] - std::min(letters_in(row[column]), widths_[column]), ' ');
      text += (to_the_right_[column] ? padding + row[column] : row[column] + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string records_as_text(const std::vector<Record>& records) {
  const auto part = [](const Record& record, auto member) {
    std::vector<std::string> cells;
    std::ranges::transform(record, std::back_inserter(cells), member);
    return cells;
  };
  Table table(part(records.front(), &Record::value_type::first));
  for (const Record& record : records) {
    table.add(part(record, &Record::value_type::second));
  }
  return table.text();
}

}  // namespace tiletune
