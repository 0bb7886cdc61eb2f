#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "catalogue/operand.hpp"

namespace tiletune {

/// Before and after, for each axis.
using Pairs = std::vector<std::pair<int64_t, int64_t>>;
using Value = std::variant<bool, int64_t, std::string, Extents, Pairs>;

class Fields;

/// What a field may hold.
struct FieldRule {
  enum class Kind : uint8_t { flag, number, numbers, pairs, choice };

  std::string name;
  Kind kind = Kind::number;
  std::string fallback;  ///< The default, as a user would type it. Without one, an omitted field stays absent.
  bool required = false;
  int64_t least = 1;  ///< The second of a pair has no such bound.
  std::vector<std::string> choices;
  /// For a default that depends on the fields before this one.
  std::string (*fallback_from)(const Fields& earlier) = nullptr;

  /// For an extent: in a key it is rounded up to a power of two, up to this one.
  int64_t anchor_cap = 0;
  /// A field that divides this one. It is the quotient that is anchored.
  std::string counted_per;

  [[nodiscard]] int64_t unit_in(const Fields& fields) const;

  [[nodiscard]] std::string fallback_for(const Fields& fields) const {
    return fallback_from != nullptr ? fallback_from(fields) : fallback;
  }

  /// Throws an InputError that names the field, but not its place.
  [[nodiscard]] Value parse(std::string_view text) const;
};

/// A value as it stands in a problem line.
std::string text_of(const Value& value);

/// Whether they are equal, or `pattern` is a list of one that stands for each item of `value`.
bool matches(const Value& pattern, const Value& value);

struct Field {
  std::string name;
  Value value;
};

/// Named values, in the order in which they were first set.
class Fields {
 public:
  Fields() = default;
  Fields(std::initializer_list<Field> fields) : fields_(fields) {}

  [[nodiscard]] const Value* find(std::string_view name) const;
  void set(std::string_view name, Value value);
  void erase(std::string_view name);

  [[nodiscard]] bool flag(std::string_view name) const { return std::get<bool>(at(name)); }
  [[nodiscard]] int64_t number(std::string_view name) const { return std::get<int64_t>(at(name)); }
  [[nodiscard]] const Extents& numbers(std::string_view name) const { return std::get<Extents>(at(name)); }
  [[nodiscard]] const std::string& word(std::string_view name) const { return std::get<std::string>(at(name)); }

  [[nodiscard]] auto begin() const { return fields_.begin(); }
  [[nodiscard]] auto end() const { return fields_.end(); }

 private:
  [[nodiscard]] const Value& at(std::string_view name) const;

  std::vector<Field> fields_;
};

}  // namespace tiletune
