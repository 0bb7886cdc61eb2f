#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalogue/dtype.hpp"

namespace tiletune {

using Extents = std::vector<int64_t>;

/// One tensor of a problem. Axes are in logical order; strides and the offset count elements.
struct Operand {
  std::string name;
  DType dtype = DType::f32;
  bool written = false;
  Extents shape;
  std::vector<std::string> axes;  ///< Plural nouns, for messages: "rows", "channels".
  Extents strides;
  int64_t offset = 0;

  [[nodiscard]] int64_t elements() const;
  /// The elements from the first to the last in memory, gaps included.
  [[nodiscard]] int64_t span() const;
  /// Whether two elements may share an address. Some interleavings say yes although none do.
  [[nodiscard]] bool may_overlap() const;
  /// The coordinates of the element with this row-major index.
  [[nodiscard]] Extents coordinates(int64_t index) const;
  /// How far that element lies from the first one in memory.
  [[nodiscard]] int64_t position(int64_t index) const;
};

}  // namespace tiletune
