#include "catalogue/problem_lines.hpp"

#include <algorithm>

#include "catalogue/errors.hpp"
#include "catalogue/limits.hpp"
#include "catalogue/operation.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr std::string_view blanks = " \t\r";
constexpr std::string_view separators = " \t\r,;";

/// The unread rest of a line.
class Cursor {
 public:
  Cursor(std::string_view line, const std::string& place) : rest_(line), place_(place) {}

  bool at_end() {
    skip(separators);
    return rest_.empty() || rest_.front() == '#';
  }

  std::string_view name() { return until(" \t\r,;="); }

  bool take_equals_sign() {
    skip(blanks);
    const bool found = rest_.starts_with('=');
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  std::string_view value() {
    const std::string_view before = rest_;
    skip(blanks);
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      return quoted();
    }
    const bool spaced = rest_.size() < before.size();
    std::string_view word = until(blanks);
    if (spaced && (word.starts_with('#') || word.find('=') != std::string_view::npos)) {
      rest_ = before;  // The value is empty, and this word is already the next thing.
      return {};
    }
    // A separator may follow a value, but within one, as in 1,024, it is the value's to explain.
    const size_t cut = word.find('=') != std::string_view::npos ? word.find_first_of(",;") : word.size();
    if (cut < word.size()) {
      rest_ = before.substr(cut);
      word = word.substr(0, cut);
    }
    return word.substr(0, word.find_last_not_of(",;") + 1);
  }

 private:
  void skip(std::string_view letters) { rest_.remove_prefix(std::min(rest_.find_first_not_of(letters), rest_.size())); }

  std::string_view until(std::string_view letters) {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(letters));
    rest_.remove_prefix(word.size());
    return word;
  }

  std::string_view quoted() {
    const size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) {
      throw InputError("{}: the quote in {} is never closed", place_, excerpt(rest_));
    }
    const std::string_view inside = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  std::string_view rest_;
  const std::string& place_;
};

}  // namespace

std::vector<Setting> settings_of_line(std::string_view line, const std::string& place) {
  if (line.size() > longest_line) {
    throw InputError("{}: the line is longer than the limit of {} bytes", place, longest_line);
  }
  std::vector<Setting> settings;
  for (Cursor cursor(line, place); !cursor.at_end();) {
    const std::string_view word = cursor.name();
    Setting setting{.name = lower_case(word), .place = place};
    if (cursor.take_equals_sign()) {
      setting.text = cursor.value();
    } else if (settings.empty()) {
      setting = {.name = "op", .text = std::string(word), .place = place};
    } else {
      throw InputError("{}: expected FIELD=VALUE, found {}; a comment starts with #", place, excerpt(word));
    }
    if (std::ranges::count(settings, setting.name, &Setting::name) > 0) {
      throw InputError("{}: the field {} is given twice", place, excerpt(setting.name));
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

Problem parse_problem_line(std::string_view line, const std::string& place) {
  return make_problem(settings_of_line(line, place), place);
}

void read_problem_lines(std::string_view text, const std::string& file, Intake& intake) {
  for (Lines lines(text); lines.advance();) {
    if (const std::string_view line = trimmed(lines.line()); !line.empty() && !line.starts_with('#')) {
      const std::string place = fmt::format("{}:{}", file, lines.number());
      if (std::vector<Setting> settings = settings_of_line(line, place); !settings.empty()) {
        intake.add(intake.make(std::move(settings), place));
      }
    }
  }
}

bool starts_with_problem_line(std::string_view text) {
  const std::string nowhere;
  for (Lines lines(text); lines.advance();) {
    if (Cursor cursor(lines.line(), nowhere); !cursor.at_end()) {
      const std::string first = lower_case(cursor.name());
      if (cursor.take_equals_sign()) {
        return first == "op";
      }
      return std::ranges::count(operations(), first, &Operation::name) > 0 && !cursor.at_end() &&
             !cursor.name().empty() && cursor.take_equals_sign();
    }
  }
  return false;
}

}  // namespace tiletune
