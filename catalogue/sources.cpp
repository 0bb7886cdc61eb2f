#include "catalogue/sources.hpp"

#include <algorithm>
#include <span>

#include "catalogue/embedded_file.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/json_catalogue.hpp"
#include "catalogue/problem_lines.hpp"
#include "catalogue/text.hpp"

namespace tiletune {

std::span<const EmbeddedFile> embedded_suites();  // NOLINT(misc-use-internal-linkage): the build generates it

namespace {

/// A suite is one file in catalogue/suites, or a folder of them.
std::string suite_name(const EmbeddedFile& file) {
  return std::filesystem::path(file.path).lexically_relative("catalogue/suites").begin()->stem().string();
}

std::vector<Problem> parse_catalogue(std::string_view text, const std::string& file) {
  text = without_byte_order_mark(text);
  if (text.find('\0') != std::string_view::npos) {
    throw InputError("{}: not UTF-8 text; save the catalogue as UTF-8", file);
  }
  const size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_json =
      first != std::string_view::npos && std::string_view("{[/").find(text[first]) != std::string::npos;
  std::vector<Problem> problems = is_json ? parse_json_catalogue(text, file) : parse_problem_lines(text, file);
  if (problems.empty()) {
    throw InputError("{}: holds no problems", file);
  }
  return problems;
}

}  // namespace

std::vector<std::string> suite_names() {
  std::vector<std::string> names;
  std::ranges::transform(embedded_suites(), std::back_inserter(names), suite_name);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

std::vector<Problem> read_source(const std::string& source) {
  std::string suite;
  for (const EmbeddedFile& file : embedded_suites()) {
    suite += suite_name(file) == source ? file.text : "";
  }
  if (!suite.empty()) {
    return parse_catalogue(suite, source);
  }
  if (source == "-") {
    return parse_catalogue(read_standard_input(), "standard input");
  }
  std::error_code error;
  if (std::filesystem::exists(source, error)) {
    return parse_catalogue(read_file(source), source);
  }
  if (source.find('=') != std::string::npos) {
    return {parse_problem_line(source, excerpt(source))};
  }
  throw InputError("there is no such file, and it is not a quoted problem line: {}",
                   unknown_name("suite", source, suite_names()));
}

}  // namespace tiletune
