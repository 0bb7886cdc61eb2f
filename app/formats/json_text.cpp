#include "app/formats/json_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace tiletune {

std::string json::string(std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    return std::string(1, '"').append(text) += '"';
  }
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json::number(std::optional<double> value) {
  return value && std::isfinite(*value) ? fmt::to_string(*value) : "null";
}

std::string json::value_of(const Value& value) {
  if (const auto* extents = std::get_if<Extents>(&value)) {
    return fmt::format("[{}]", fmt::join(*extents, ", "));
  }
  if (const auto* pairs = std::get_if<Pairs>(&value)) {
    std::vector<std::string> items;
    for (const auto& [before, after] : *pairs) {
      items.push_back(value_of(Extents{before, after}));
    }
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
  return std::holds_alternative<std::string>(value) ? string(text_of(value)) : text_of(value);
}

json::Object& json::Object::raw(std::string_view name, std::string_view value) {
  members_.append(members_.empty() ? "" : separator_).append(string(name)).append(": ").append(value);
  return *this;
}

std::string json::valid_utf8(std::string_view text) { return nlohmann::json::parse(string(text)).get<std::string>(); }

}  // namespace tiletune
