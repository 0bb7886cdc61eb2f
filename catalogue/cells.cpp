#include "catalogue/cells.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr std::string_view times_sign = "\xC3\x97";

/// One number, which may have a fraction of zeros. Anything else is left for its field to judge.
std::string_view whole_part(std::string_view text, bool is_list, const std::string& place) {
  const size_t mark = text.find_first_of(".,' ");
  const std::string_view whole = text.substr(0, mark);
  if (!is_digits(whole.substr(whole.starts_with('-') ? 1 : 0))) {
    return text;
  }
  // What is left of 4,096 once a comma has split it.
  if (whole.size() == 3 && whole.starts_with('0')) {
    throw InputError(
        "{}: the number {} is ambiguous: it looks like the end of a longer one; write numbers without "
        "separators",
        place, excerpt(text));
  }
  if (mark == std::string_view::npos) {
    return text;
  }
  const std::string_view rest = text.substr(mark + 1);
  const bool may_be_thousands =
      is_digits(rest.substr(0, 3)) && rest.size() >= 3 && !is_digits(rest.substr(3, 1)) && whole.size() <= 3;
  if (may_be_thousands || (is_list && text[mark] == ',')) {
    throw InputError("{}: the number {} is ambiguous; write it without a separator, or a list as 7x7", place,
                     excerpt(text));
  }
  const bool is_fraction = text[mark] == '.' || text[mark] == ',';
  return is_fraction && !rest.empty() && rest.find_first_not_of('0') == std::string_view::npos ? whole : text;
}

}  // namespace

std::string cell_value(std::string_view cell, bool is_list, const std::string& place) {
  std::string text = lower_case(cell);
  if (text == "yes" || text == "no") {
    return text == "yes" ? "true" : "false";
  }
  if (text.size() > 2 && ((text.front() == '[' && text.back() == ']') || (text.front() == '(' && text.back() == ')'))) {
    text = text.substr(1, text.size() - (text[text.size() - 2] == ',' ? 3 : 2));
    std::ranges::replace(text, ',', 'x');
  }
  if (text.empty() || (!is_digits(text.substr(0, 1)) && text.front() != '-' && text.front() != ' ')) {
    return text;
  }
  for (size_t at = text.find(times_sign); at != std::string::npos; at = text.find(times_sign, at)) {
    text.replace(at, times_sign.size(), "x ");
  }
  std::vector<std::string_view> items = split(text, 'x');
  std::ranges::for_each(items, [&](std::string_view& item) { item = whole_part(trimmed(item), is_list, place); });
  return fmt::to_string(fmt::join(items, "x"));
}

}  // namespace tiletune
