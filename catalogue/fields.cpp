#include "catalogue/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

// A convolution has this many fields. Growing to it by doubling would be a tenth of the time to read a catalogue.
constexpr size_t usual_most = 17;

int64_t parse_number(const FieldRule& rule, std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::result_out_of_range) {
    throw InputError("{} {} overflows 64 bits", rule.name, excerpt(text));
  }
  if (error != std::errc() || end != text.end()) {
    throw InputError("{} must be {}, not {}", rule.name,
                     rule.kind == FieldRule::Kind::number ? "a whole number" : "whole numbers such as 7x7",
                     excerpt(text));
  }
  if (number < rule.least) {
    throw InputError("{} must be at least {}, not {}", rule.name, rule.least, number);
  }
  return number;
}

}  // namespace

int64_t FieldRule::unit_in(const Fields& fields) const { return counted_per.empty() ? 1 : fields.number(counted_per); }

Value FieldRule::parse(std::string_view text) const {
  std::string word = lower_case(text);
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
  if (kind == Kind::pairs) {
    Pairs pairs;
    for (const std::string_view item : split(word, 'x')) {
      const size_t colon = item.find(':');
      pairs.emplace_back(parse_number(*this, item.substr(0, colon)),
                         parse_number({.name = name, .kind = kind, .least = INT64_MIN}, item.substr(colon + 1)));
    }
    return pairs;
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
          std::string text;
          for (const int64_t item : held) {
            text.append(text.empty() ? "" : "x").append(std::to_string(item));
          }
          return text;
        } else if constexpr (std::is_same_v<T, Pairs>) {
          std::string text;
          for (const auto& [before, after] : held) {
            text.append(text.empty() ? "" : "x").append(std::to_string(before));
            text.append(before == after ? "" : ':' + std::to_string(after));
          }
          return text;
        } else {
          return fmt::to_string(held);
        }
      },
      value);
}

bool matches(const Value& pattern, const Value& value) {
  const auto repeats = [&]<class List>(const List* one) {
    const auto* items = std::get_if<List>(&value);
    return one != nullptr && one->size() == 1 && items != nullptr &&
           std::ranges::count(*items, one->front()) == std::ssize(*items);
  };
  return pattern == value || repeats(std::get_if<Extents>(&pattern)) || repeats(std::get_if<Pairs>(&pattern));
}

const Value* Fields::find(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &Field::name);
  return found == fields_.end() ? nullptr : &found->value;
}

void Fields::set(std::string_view name, Value value) {
  if (const auto found = std::ranges::find(fields_, name, &Field::name); found != fields_.end()) {
    found->value = std::move(value);
  } else {
    fields_.reserve(usual_most);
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
