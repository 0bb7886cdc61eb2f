#include "catalogue/sources.hpp"

#include <algorithm>
#include <span>

#include "catalogue/embedded_file.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/import/formats.hpp"
#include "catalogue/input.hpp"
#include "catalogue/json_catalogue.hpp"
#include "catalogue/problem_lines.hpp"
#include "catalogue/spreadsheet.hpp"
#include "catalogue/text.hpp"

namespace tiletune {

std::span<const EmbeddedFile> embedded_suites();  // NOLINT(misc-use-internal-linkage): the build generates it

namespace {

/// A suite is one file in catalogue/suites, or a folder of them.
std::string suite_name(const EmbeddedFile& file) {
  return std::filesystem::path(file.path).lexically_relative("catalogue/suites").begin()->stem().string();
}

/// A log's line can start with a bracket too, but not with another bracket or a brace behind it.
bool is_json(std::string_view text) {
  text = trimmed(text);
  return text.starts_with('{') || text.starts_with("//") || text.starts_with("/*") ||
         (text.starts_with('[') && trimmed(text.substr(1)).find_first_of("{[]/\"") == 0);
}

std::string recognise(std::string_view text, const std::string& file, const ReadOptions& options) {
  if (is_json(text) || starts_with_problem_line(text)) {
    return "";
  }
  if (import::is_tunableop(text)) {
    return "tunableop";
  }
  if (has_spreadsheet_header(text, options)) {
    return "csv";
  }
  if (import::is_miopen(text)) {
    return "miopen";
  }
  if (import::is_benchdnn(text)) {
    return "benchdnn";
  }
  const std::string name = lower_case(file);
  return name.ends_with(".csv") || name.ends_with(".tsv") || !options.columns.empty() ? "csv" : "";
}

void read_own_form(std::string_view text, const std::string& file, Intake& intake) {
  (is_json(text) ? read_json_catalogue : read_problem_lines)(text, file, intake);
}

void read_input(Input input, Intake& intake) {
  const Tally before = intake.tally();
  const std::string& format = intake.options().format;
  if (format == "trace" || (format.empty() && is_json(input.head()) && import::is_trace(input.head()))) {
    import::read_trace([&] { return input.next(); }, input.name(), intake);
  } else {
    read_text(input.text(), input.name(), intake);
  }
  const Tally& after = intake.tally();
  if (after.taken + after.merged + after.skipped == before.taken + before.merged + before.skipped) {
    throw InputError("{}: holds no problems", input.name());
  }
}

}  // namespace

std::vector<std::string> suite_names() {
  std::vector<std::string> names;
  std::ranges::transform(embedded_suites(), std::back_inserter(names), suite_name);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

void read_text(std::string_view text, const std::string& file, Intake& intake) {
  static const std::map<std::string, void (*)(std::string_view, const std::string&, Intake&)> readers{
      {"", read_own_form},
      {"csv", read_spreadsheet},
      {"benchdnn", import::read_benchdnn},
      {"miopen", import::read_miopen},
      {"tunableop", import::read_tunableop}};
  const ReadOptions& options = intake.options();
  readers.at(options.format.empty() ? recognise(text, file, options) : options.format)(text, file, intake);
}

void read_source(const std::string& source, Intake& intake) {
  bool is_suite = false;
  for (const EmbeddedFile& file : embedded_suites()) {
    if (suite_name(file) == source) {
      read_own_form(file.text, source, intake);
      is_suite = true;
    }
  }
  if (is_suite) {
    return;
  }
  if (std::error_code ignored; source == "-" || std::filesystem::exists(source, ignored)) {
    read_input(Input(source), intake);
  } else if (source.find('=') != std::string::npos) {
    intake.add(intake.make(settings_of_line(source, excerpt(source)), excerpt(source)));
  } else {
    throw InputError("there is no such file, and it is not a quoted problem line: {}",
                     unknown_name("suite", source, suite_names()));
  }
}

std::vector<Problem> read_source(const std::string& source) {
  Intake intake;
  read_source(source, intake);
  return intake.take_problems();
}

}  // namespace tiletune
