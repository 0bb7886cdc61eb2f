#include "catalogue/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "catalogue/errors.hpp"

namespace tiletune {
namespace {

std::string read_all(std::FILE* file, const std::string& name, size_t limit) {
  std::string text;
  std::array<char, 1 << 16> block{};
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (text.size() > limit) {
      throw InputError("{}: larger than the limit of {} MiB", name, limit >> 20);
    }
  }
  if (file == nullptr || std::ferror(file) != 0) {
    throw InputError("{}: {}", name, std::generic_category().message(errno));
  }
  return text;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return result;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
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
  return read_all(file.get(), path.string(), limit);
}

std::string read_standard_input() { return read_all(stdin, "standard input", default_size_limit); }

}  // namespace tiletune
