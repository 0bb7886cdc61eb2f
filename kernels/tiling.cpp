#include "kernels/tiling.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr std::string_view no_tunables = "default";

}  // namespace

Tiling Tiling::parse(std::string_view text) {
  Tiling tiling;
  if (!text.empty() && text.find('=') == std::string_view::npos) {
    return {.name = std::string(text == no_tunables ? "" : text)};
  }
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> sides = split(item, '=');
    Tunable tunable{.name = std::string(sides.front())};
    const auto [end, error] = std::from_chars(sides.back().begin(), sides.back().end(), tunable.value);
    if (sides.size() != 2 || error != std::errc() || end != sides.back().end()) {
      throw InputError("the tiling {} is not of the form rows=128,stages=4", excerpt(text));
    }
    tiling.tunables.push_back(std::move(tunable));
  }
  return tiling;
}

std::string Tiling::text() const {
  if (!name.empty()) {
    return name;
  }
  std::string text;
  for (const auto& [tunable, value] : tunables) {
    text += (text.empty() ? "" : ",") + tunable + "=" + std::to_string(value);
  }
  return text.empty() ? std::string(no_tunables) : text;
}

bool Tiling::includes(const Tiling& part) const {
  if (part.tunables.empty() || !name.empty()) {
    return text() == part.text();
  }
  return std::ranges::all_of(part.tunables, [&](const Tunable& one) { return std::ranges::count(tunables, one) > 0; });
}

int Tiling::operator[](std::string_view tunable) const {
  const auto found = std::ranges::find(tunables, tunable, &Tunable::name);
  if (found == tunables.end()) {
    throw std::out_of_range(fmt::format("no tunable '{}'", tunable));
  }
  return found->value;
}

Tilings table(const std::vector<std::string>& names, const std::vector<std::vector<int>>& rows) {
  Tilings tilings;
  for (const std::vector<int>& row : rows) {
    Tiling& tiling = tilings.emplace_back();
    for (size_t i = 0; i < names.size(); ++i) {
      tiling.tunables.push_back({.name = names[i], .value = row.at(i)});
    }
  }
  return tilings;
}

Tilings each(const std::string& name, const std::vector<int>& values) {
  Tilings tilings;
  for (const int value : values) {
    tilings.push_back({.tunables = {{.name = name, .value = value}}});
  }
  return tilings;
}

Tilings presets(const std::vector<std::string>& names, Tilings tilings) {
  for (size_t i = 0; i < names.size(); ++i) {
    tilings.at(i).name = names[i];
  }
  return tilings;
}

Tilings operator*(const Tilings& left, const Tilings& right) {
  Tilings tilings;
  for (const Tiling& first : left) {
    for (const Tiling& second : right) {
      std::ranges::copy(second.tunables, std::back_inserter(tilings.emplace_back(first).tunables));
    }
  }
  return tilings;
}

Tilings operator+(Tilings left, const Tilings& right) {
  std::unordered_set<std::string> present;
  for (const Tiling& tiling : left) {
    present.insert(tiling.text());
  }
  std::ranges::copy_if(right, std::back_inserter(left),
                       [&](const Tiling& tiling) { return present.insert(tiling.text()).second; });
  return left;
}

}  // namespace tiletune
