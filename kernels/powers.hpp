#pragma once

#include <bit>
#include <cstdint>

namespace tiletune {

/// The smallest power of two that is at least `count`.
template <class Integer>
constexpr Integer power_of_two_from(Integer count) {
  return static_cast<Integer>(std::bit_ceil(static_cast<uint64_t>(count)));
}

}  // namespace tiletune
