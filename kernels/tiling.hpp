#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tiletune {

struct Tunable {
  std::string name;
  int value = 0;

  bool operator==(const Tunable&) const = default;
};

/// A choice of a strategy's tunables.
struct Tiling {
  std::vector<Tunable> tunables;
  std::string name;  ///< A preset is known by this, and not by its tunables.

  /// Reads what `text()` writes. Throws InputError.
  static Tiling parse(std::string_view text);

  /// "rows=128,stages=4", a preset's name, or "default" if there is nothing to tune.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool includes(const Tiling& part) const;
  int operator[](std::string_view tunable) const;
};

/// A set of tilings, written as tables and their cross products.
struct Tilings : std::vector<Tiling> {
  using vector::vector;
};

/// A tiling for each row.
Tilings table(const std::vector<std::string>& names, const std::vector<std::vector<int>>& rows);

/// A tiling for each value.
Tilings each(const std::string& name, const std::vector<int>& values);

/// The tilings under these names, in order.
Tilings presets(const std::vector<std::string>& names, Tilings tilings);

Tilings operator*(const Tilings& left, const Tilings& right);

/// The union, in order.
Tilings operator+(Tilings left, const Tilings& right);

}  // namespace tiletune
