#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tiletune {

constexpr size_t default_size_limit = size_t{256} << 20;

std::string lower_case(std::string_view text);

std::string_view without_byte_order_mark(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether `text` matches a shell pattern such as `matmul.*`.
bool matches_glob(const std::string& pattern, const std::string& text);

/// Throws an InputError if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const std::filesystem::path& path, size_t limit = default_size_limit);

/// The same for standard input.
std::string read_standard_input();

}  // namespace tiletune
