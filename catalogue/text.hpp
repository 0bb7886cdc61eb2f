#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tiletune {

constexpr size_t default_size_limit = size_t{256} << 20;

std::string lower_case(std::string_view text);

std::string_view without_byte_order_mark(std::string_view text);

/// Without blanks, line ends and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

/// Whether it is one or more digits.
bool is_digits(std::string_view text);

/// The pieces between blanks.
std::vector<std::string_view> words_of(std::string_view text);

/// Walks the lines of a text, however they end.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// Goes to the first or next line, if there is one.
  bool advance();
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] int number() const { return number_; }

 private:
  std::string_view rest_;
  std::string_view line_;
  int number_ = 0;
};

/// The same, but a line that ends in a backslash goes on in the next, with `glue` between them.
class JoinedLines {
 public:
  JoinedLines(std::string_view text, std::string_view glue) : lines_(text), glue_(glue) {}

  bool advance();
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] int number() const { return number_; }

 private:
  Lines lines_;
  std::string_view glue_;
  std::string line_;
  int number_ = 0;
};

std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether `text` matches a shell pattern such as `matmul.*`.
bool matches_glob(const std::string& pattern, const std::string& text);

/// Throws an InputError if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const std::filesystem::path& path, size_t limit = default_size_limit);

}  // namespace tiletune
