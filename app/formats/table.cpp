#include "app/formats/table.hpp"

#include <algorithm>

#include "app/output.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

// One long cell pushes its own row aside, and not all the others.
constexpr size_t widest_column = 100;

size_t letters_in(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string literal(std::string_view text, Style style) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  if (style == Style::plain) {
    return line;
  }
  std::string escaped;
  for (const char letter : line) {
    if (letter == '<' || letter == '&') {
      escaped += letter == '<' ? "&lt;" : "&amp;";
    } else {
      escaped.append(std::string_view("\\`*_[]|~#$").find(letter) != std::string_view::npos ? "\\" : "") += letter;
    }
  }
  return escaped;
}

std::string block(std::string_view text, Style style) {
  const std::string lines = printable(trimmed(text));
  std::string result = style == Style::markdown ? "\n" : "";
  for (const std::string_view line : split(lines, '\n')) {
    result.append(style == Style::markdown ? 4 : 2, ' ').append(line) += '\n';
  }
  return result;
}

Table::Table(const std::vector<std::string>& headings, Style style) : style_(style), widths_(headings.size()) {
  std::vector<std::string> row;
  for (const std::string& heading : headings) {
    to_the_right_.push_back(heading.starts_with('>'));
    row.push_back(heading.substr(to_the_right_.back() ? 1 : 0));
  }
  add(std::move(row));
}

void Table::add(std::vector<std::string> row) {
  for (size_t column = 0; column < row.size(); ++column) {
    row[column] = literal(row[column], style_);
    widths_[column] = std::max(widths_[column], std::min(letters_in(row[column]), widest_column));
  }
  rows_.push_back(std::move(row));
}

std::string Table::text() const {
  const bool is_markdown = style_ == Style::markdown;
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    text += is_markdown ? "| " : "";
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t padding = widths_[column] - std::min(letters_in(row[column]), widths_[column]);
      const size_t before = to_the_right_[column] ? padding : 0;
      text.append(before, ' ').append(row[column]).append(padding - before, ' ').append(is_markdown ? " | " : "  ");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
    if (is_markdown && &row == rows_.data()) {
      for (size_t column = 0; column < row.size(); ++column) {
        text.append("|").append(widths_[column] + 1, '-').append(to_the_right_[column] ? ":" : "-");
      }
      text += "|\n";
    }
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
