#include "catalogue/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

int64_t parse_number(const FieldRule& rule, std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::result_out_of_range) {
    throw InputError("{} {} overflows 64 bits", rule.name, excerpt(text));
  }
  if (error != std::errc() || end != text.end()) {
    throw InputError("{} must be {}, not {}", rule.name,
                     rule.kind == FieldRule::Kind::numbers ? "whole numbers such as 7x7" : "a whole number",
                     excerpt(text));
  }
  if (number < rule.least) {
    throw InputError("{} must be at least {}, not {}", rule.name, rule.least, number);
  }
  return number;
}

}  // namespace

Value FieldRule::parse(std::string_view text) const {
  const std::string word = lower_case(text);
  if (kind == Kind::number) {
    return parse_number(*this, word);
  }
  if (kind == Kind::numbers) {
    Extents numbers;
    for (const std::string_view item : split(word, 'x')) {
      numbers.push_back(parse_number(*this, item));
    }
    return numbers;
  }
  if (kind == Kind::choice) {
    if (std::ranges::find(choices, word) == choices.end()) {
      throw InputError("{}", unknown_name(name, word, choices));
    }
    return word;
  }
  if (word != "true" && word != "false" && word != "1" && word != "0") {
    throw InputError("{} must be true or false, not {}", name, excerpt(text));
  }
  return word == "true" || word == "1";
}

std::string text_of(const Value& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Extents>) {
          return fmt::to_string(fmt::join(held, "x"));
        } else {
          return fmt::to_string(held);
        }
      },
      value);
}

const Value* Fields::find(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &Field::name);
  return found == fields_.end() ? nullptr : &found->value;
}

void Fields::set(std::string_view name, Value value) {
  if (const auto found = std::ranges::find(fields_, name, &Field::name); found != fields_.end()) {
    found->value = std::move(value);
  } else {
    fields_.push_back({.name = std::string(name), .value = std::move(value)});
  }
}

void Fields::erase(std::string_view name) {
  std::erase_if(fields_, [&](const Field& field) { return field.name == name; });
}

const Value& Fields::at(std::string_view name) const {
  const Value* value = find(name);
  if (value == nullptr) {
    throw std::out_of_range(fmt::format("no field '{}'", name));
  }
  return *value;
}

}  // namespace tiletune
