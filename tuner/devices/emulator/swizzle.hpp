#pragma once

#include <cstdint>

namespace tiletune::emulator {

/// The hardware's rule, stated apart from the kernels' own: a swizzle of `span` bytes (16 for none) flips the number
/// of each 16-byte chunk by the number of its 128-byte row.
constexpr uint32_t swizzle(uint32_t address, uint32_t span) { return address ^ (address / 128 % (span / 16) * 16); }

}  // namespace tiletune::emulator
