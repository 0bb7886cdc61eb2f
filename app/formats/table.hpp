#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tiletune {

enum class Style : uint8_t { plain, markdown };

/// Any text as one line that means just itself in this style.
std::string literal(std::string_view text, Style style);

/// Any text as an indented block, which in Markdown is one of code.
std::string block(std::string_view text, Style style);

/// Text in aligned columns.
class Table {
 public:
  /// A heading that starts with > is of a column that is aligned to the right.
  explicit Table(const std::vector<std::string>& headings, Style style = Style::plain);

  void add(std::vector<std::string> row);
  [[nodiscard]] std::string text() const;

 private:
  Style style_;
  std::vector<bool> to_the_right_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

/// Named values.
using Record = std::vector<std::pair<std::string, std::string>>;

/// A table of records that all have the same names.
std::string records_as_text(const std::vector<Record>& records);

}  // namespace tiletune
