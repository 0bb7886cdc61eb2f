#pragma once

#include <string>
#include <vector>

namespace tiletune {

/// Text in aligned columns.
class Table {
 public:
  /// A heading that starts with > is of a column that is aligned to the right.
  explicit Table(const std::vector<std::string>& headings);

  void add(std::vector<std::string> row);
  [[nodiscard]] std::string text() const;

 private:
  std::vector<bool> to_the_right_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

/// Named values.
using Record = std::vector<std::pair<std::string, std::string>>;

/// A table of records that all have the same names.
std::string records_as_text(const std::vector<Record>& records);

}  // namespace tiletune
