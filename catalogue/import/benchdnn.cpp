#include <algorithm>
#include <filesystem>
#include <set>

#include "catalogue/import/benchdnn_descriptors.hpp"
#include "catalogue/import/formats.hpp"
#include "catalogue/input.hpp"
#include "catalogue/limits.hpp"
#include "catalogue/text.hpp"

namespace tiletune::import {
namespace {

namespace fs = std::filesystem;

constexpr int deepest_include = 16;
constexpr int most_includes = 10'000;
constexpr int most_title_lines = 20;

bool is_one_of(std::string_view name, std::string_view list) { return std::ranges::count(words_of(list), name) > 0; }

constexpr std::string_view drivers =
    "conv deconv matmul reduction resampling binary bnorm brgemm concat eltwise gnorm graph ip lnorm lrn pool prelu "
    "reorder rnn self shuffle softmax sum zeropad";
constexpr std::string_view options_read =
    "mb dir dt cfg sdt ddt alg tag stag wtag dtag strides bia-dt bia-mask attr-fpmath";

/// Visits each word that is not in a comment, with its line.
void for_each_token(std::string_view text, const std::string& file,
                    const std::function<void(std::string_view, int)>& visit) {
  for (JoinedLines lines(text, ""); lines.advance();) {
    for (const std::string_view token : words_of(lines.line())) {
      if (token.starts_with('#')) {
        break;
      }
      if (token.size() > longest_line) {
        throw InputError("{}:{}: a word is longer than the limit of {} bytes", file, lines.number(), longest_line);
      }
      visit(token, lines.number());
    }
  }
}

/// 4x4:4x1 is both a product and a reduction. A file without a driver's option has only one kind, so its other
/// descriptors may tell.
std::string driver_of_file(std::string_view text, const std::string& file) {
  std::set<std::string> certain;
  for_each_token(text, file, [&](std::string_view token, int /*line*/) {
    if (is_digits(token.substr(0, 1))) {
      const std::vector<std::string> possible = benchdnn::possible_drivers(token);
      certain.insert(possible.begin(), possible.size() == 1 ? possible.end() : possible.begin());
    }
  });
  return certain.size() == 1 ? *certain.begin() : "";
}

/// Options stick from one descriptor to the next, and across includes.
class Batch {
 public:
  explicit Batch(Intake& intake) : intake_(intake) {}

  void read(std::string_view text, const std::string& file, int depth) {
    const std::string likely_driver = driver_.empty() ? driver_of_file(text, file) : "";
    for_each_token(text, file, [&](std::string_view token, int line) {
      const std::string place = fmt::format("{}:{}", file, line);
      if (lower_case(token.substr(0, 8)) == "--batch=") {
        include(std::string(token.substr(8)), file, place, depth + 1);
      } else if (token.starts_with('-')) {
        set_option(lower_case(token.substr(token.starts_with("--") ? 2 : 1)), place);
      } else {
        read_descriptor(token, likely_driver, place);
      }
    });
  }

 private:
  void include(const std::string& name, const std::string& file, const std::string& place, int depth) {
    if (depth > deepest_include || ++includes_ > most_includes) {
      throw InputError("{}: --batch goes beyond the limit of {} levels or {} files; does a file include itself?", place,
                       deepest_include, most_includes);
    }
    std::error_code ignored;
    const fs::path beside = fs::path(file).parent_path() / name;
    const fs::path path = fs::is_regular_file(beside, ignored) ? beside : fs::path(name);
    if (!fs::is_regular_file(path, ignored)) {
      throw InputError("{}: --batch names {}, and there is no such file beside this one or in the working folder",
                       place, excerpt(name));
    }
    const std::string text = Input(path == "-" ? "./-" : path).text();
    included_bytes_ += text.size();
    if (included_bytes_ > default_size_limit) {
      throw InputError("{}: the included files are larger than the limit of {} MiB", place, default_size_limit >> 20);
    }
    read(text, path, depth);
  }

  void set_option(const std::string& option, const std::string& place) {
    const size_t equals = option.find('=');
    std::string name = option.substr(0, equals);
    std::ranges::replace(name, '_', '-');
    const std::string values = equals == std::string::npos ? "" : option.substr(equals + 1);
    if (name == "reset") {
      options_.clear();
    } else if (is_one_of(name, drivers)) {
      driver_ = name;
    } else if (!is_one_of(name, options_read)) {
      intake_.note(fmt::format("the option {} is ignored", excerpt("--" + name)), place);
    } else if (values.empty()) {
      options_.erase(name);
    } else {
      const std::vector<std::string_view> list = split(values, ',');
      options_[name].assign(list.begin(), list.end());
    }
  }

  [[nodiscard]] std::string driver_for(std::string_view descriptor, const std::string& likely) const {
    if (!driver_.empty()) {
      return driver_;
    }
    const std::vector<std::string> possible = benchdnn::possible_drivers(descriptor);
    if (possible.empty()) {
      throw Skip("an unreadable descriptor", excerpt(descriptor));
    }
    if (possible.size() == 1) {
      return possible.front();
    }
    if (options_.contains("alg") != options_.contains("wtag")) {
      return options_.contains("alg") ? "reduction" : "matmul";
    }
    if (likely.empty()) {
      throw Skip("either a product or a reduction; put --matmul or --reduction before it", excerpt(descriptor));
    }
    return likely;
  }

  void read_descriptor(std::string_view descriptor, const std::string& likely_driver, const std::string& place) {
    double combinations = 1;
    for (const auto& [name, values] : options_) {
      combinations *= static_cast<double>(values.size());
    }
    check_problem_count(entries_ += combinations, place);
    for (size_t index = 0; index < static_cast<size_t>(combinations); ++index) {
      benchdnn::Choices choices;
      size_t rest = index;
      for (const auto& [name, values] : options_) {
        choices[name] = values[rest % values.size()];
        rest /= values.size();
      }
      offer(intake_, place, 1,
            [&] { return benchdnn::translate(driver_for(descriptor, likely_driver), descriptor, choices); });
    }
  }

  Intake& intake_;
  std::string driver_;
  std::map<std::string, std::vector<std::string>> options_;
  int includes_ = 0;
  size_t included_bytes_ = 0;
  double entries_ = 0;
};

}  // namespace

bool is_benchdnn(std::string_view text) {
  int lines_read = 0;
  for (Lines lines(text); lines.advance() && lines_read < most_title_lines;) {
    const std::vector<std::string_view> words = words_of(lines.line().substr(0, longest_line));
    if (words.empty() || words.front().starts_with('#')) {
      continue;
    }
    const std::string_view first = words.front().substr(0, words.front().find('\\'));
    if ((first.starts_with("--") && first.size() > 2 && first[2] != '-') ||
        !benchdnn::possible_drivers(first).empty()) {
      return true;
    }
    ++lines_read;
  }
  return false;
}

void read_benchdnn(std::string_view text, const std::string& file, Intake& intake) {
  Batch(intake).read(text, file, 0);
}

}  // namespace tiletune::import
