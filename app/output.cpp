#include "app/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "app/formats/csv.hpp"
#include "app/formats/json.hpp"
#include "app/formats/text.hpp"
#include "app/html/report.hpp"
#include "catalogue/errors.hpp"
#include "tuner/system/files.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;

void check_destination(const fs::path& path, const Options& options) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored) && !fs::is_directory(path, ignored)) {
    return;
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  std::vector<std::string> precious = options.sources;
  precious.insert(precious.end(), options.kernels.begin(), options.kernels.end());
  precious.push_back(options.store_path());
  for (const std::string& file : precious) {
    if (fs::weakly_canonical(fs::absolute(file, ignored), ignored) == target &&
        (fs::exists(target, ignored) || file == precious.back())) {
      throw InputError("{}: the output would replace a file that this command reads; name another", path.string());
    }
  }
  if (options.writes_folder()) {
    if (fs::is_regular_file(target, ignored)) {
      throw InputError("{}: this is a file, and --format {} writes a folder", path.string(), options.format);
    }
  } else if (fs::is_directory(target, ignored) || access(target.parent_path().c_str(), W_OK) != 0) {
    throw InputError("{}: cannot write there: {}", path.string(),
                     std::generic_category().message(fs::is_directory(target, ignored) ? EISDIR : errno));
  }
}

}  // namespace

void check_destinations(const Options& options) {
  for (const std::optional<std::string>& path : {options.output, options.junit}) {
    if (path) {
      check_destination(*path, options);
    }
  }
  for (const std::string& output : options.outputs) {
    check_destination(output.substr(output.find('=') + 1), options);
  }
}

void emit(const Options& options, const std::function<void(std::ostream&)>& write) {
  if (options.output) {
    write_file(*options.output, write);
    return;
  }
  write(std::cout);
  if (!std::cout.flush()) {
    throw MachineError("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void emit(const Options& options, std::string_view text) {
  emit(options, [&](std::ostream& out) { out << text; });
}

void emit_results(const Options& options, const Standings& standings) {
  emit(options, [&](std::ostream& out) {
    if (options.format == "json") {
      write_results_as_json(out, standings);
    } else if (options.format == "csv") {
      write_results_as_csv(out, standings);
    } else if (options.format == "html") {
      write_results_as_html(out, standings);
    } else {
      out << results_as_text(standings, options.format == "markdown" ? Style::markdown : Style::plain);
    }
  });
}

std::string printable(std::string_view text) {
  const bool ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
  std::string result = ascii ? std::string(text) : json::valid_utf8(text);
  std::ranges::replace_if(
      result, [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 0x7F; }, ' ');
  return result;
}

}  // namespace tiletune
