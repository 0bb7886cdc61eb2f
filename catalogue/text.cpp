#include "catalogue/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "catalogue/errors.hpp"

namespace tiletune {
std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(),
                         [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter; });
  return result;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string_view trimmed(std::string_view text) {
  for (size_t before = SIZE_MAX; text.size() < before;) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\xC2\xA0"}) {
      text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
      text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
    }
  }
  return text;
}

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char letter) { return letter >= '0' && letter <= '9'; });
}

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view blanks = " \t";
  std::vector<std::string_view> words;
  for (size_t start = text.find_first_not_of(blanks); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(blanks, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(blanks, end);
  }
  return words;
}

bool Lines::advance() {
  if (rest_.empty()) {
    return false;
  }
  line_ = {rest_.begin(), std::ranges::find_if(rest_, [](char letter) { return letter == '\n' || letter == '\r'; })};
  rest_.remove_prefix(line_.size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(rest_.size(), 1));
  ++number_;
  return true;
}

bool JoinedLines::advance() {
  if (!lines_.advance()) {
    return false;
  }
  number_ = lines_.number();
  line_ = trimmed(lines_.line());
  while (line_.ends_with('\\') && !line_.starts_with('#')) {
    line_.pop_back();
    if (!lines_.advance()) {
      break;
    }
    line_.append(glue_).append(trimmed(lines_.line()));
  }
  return true;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::string read_file(const std::filesystem::path& path, size_t limit) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > limit) {
      throw InputError("{}: larger than the limit of {} MiB", path.string(), limit >> 20);
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError("{}: {}", path.string(), std::generic_category().message(errno));
  }
  return text;
}

}  // namespace tiletune
