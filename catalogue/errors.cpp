#include "catalogue/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tiletune {
namespace {

constexpr size_t longest_excerpt = 60;

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string unknown_name(std::string_view kind, std::string_view given, const std::vector<std::string>& known) {
  const auto distance = [&](const std::string& name) { return edit_distance(given.substr(0, longest_excerpt), name); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest != known.end() && distance(*nearest) <= given.size() / 2 && given.size() <= longest_excerpt) {
    return fmt::format("unknown {} {}; did you mean '{}'?", kind, excerpt(given), *nearest);
  }
  return fmt::format("unknown {} {}; use one of {}", kind, excerpt(given), fmt::join(known, ", "));
}

bool is_misspelling(std::string_view given, std::string_view name) {
  if (name.size() < 4 || given.size() > longest_excerpt) {
    return false;
  }
  const size_t distance = edit_distance(given, name);
  // Two letters in the wrong order count as two edits.
  return distance == 1 || (distance == 2 && (name.size() >= 8 || std::ranges::is_permutation(given, name)));
}

std::string excerpt(std::string_view text) {
  return fmt::format("'{}{}'", text.substr(0, longest_excerpt), text.size() > longest_excerpt ? "..." : "");
}

}  // namespace tiletune
