#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tiletune {

/// A JSON value that remembers where it was written, so that a complaint about it can say so.
struct JsonNode {
  enum class Kind : uint8_t { null, scalar, array, object };

  Kind kind = Kind::null;
  std::string key;   ///< Within an object.
  std::string text;  ///< A scalar, without quotes.
  std::vector<JsonNode> children;
  const std::string* file = nullptr;
  int line = 0;

  [[nodiscard]] std::string place() const;
  /// The member with this key, in any letter case.
  [[nodiscard]] const JsonNode* find(std::string_view name) const;

  // Each of these throws an InputError with the place.
  [[nodiscard]] const JsonNode& at(std::string_view name) const;
  [[nodiscard]] const std::string& scalar() const;
  [[nodiscard]] const std::vector<JsonNode>& items() const;
  [[nodiscard]] const std::vector<JsonNode>& members() const;
  void allow_only(const std::vector<std::string>& keys) const;
  /// The value as it would stand in a problem line: [7, 7] is 7x7, and [[0, 1]] is 0:1.
  [[nodiscard]] std::string field_text() const;
};

/// Comments are allowed, and a key given twice is not. `file` must outlive the result.
JsonNode parse_json(std::string_view text, const std::string& file);

}  // namespace tiletune
