#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catalogue/fields.hpp"

// JSON written as text, since a tree for each of a million results would take most of a report's time.
namespace tiletune::json {

/// Each invalid byte becomes U+FFFD.
std::string string(std::string_view text);

/// The same without quotes and escapes.
std::string valid_utf8(std::string_view text);

/// Null, if there is none or it is not finite.
std::string number(std::optional<double> value);

std::string value_of(const Value& value);

/// An object whose members stay in the order in which they were added.
class Object {
 public:
  explicit Object(std::string_view separator = ", ") : separator_(separator) {}

  /// For a value that is JSON already.
  Object& raw(std::string_view name, std::string_view value);
  Object& text(std::string_view name, std::string_view value) { return raw(name, string(value)); }
  Object& flag(std::string_view name, bool value) { return raw(name, value ? "true" : "false"); }
  Object& number(std::string_view name, std::optional<double> value) { return raw(name, json::number(value)); }

  [[nodiscard]] bool is_empty() const { return members_.empty(); }
  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

 private:
  std::string_view separator_;
  std::string members_;
};

/// Gives what goes in front of each item of a list that has a line for each.
class Lines {
 public:
  explicit Lines(size_t indent) : break_(",\n" + std::string(indent, ' ')) {}

  std::string_view next() { return std::string_view(break_).substr(items_++ == 0 ? 1 : 0); }

 private:
  std::string break_;
  size_t items_ = 0;
};

}  // namespace tiletune::json
