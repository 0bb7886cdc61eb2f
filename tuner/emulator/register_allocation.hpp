#pragma once

#include "tuner/emulator/kernel.hpp"

namespace tiletune::emulator {

/// The offset of each of a function's registers in a frame, whose sizes it sets in `decoded`. A compiler names
/// thousands, but most live within one basic block, and these share places so that a frame stays in the cache.
std::vector<uint32_t> allocate_registers(const ptx::Function& function, Function& decoded);

}  // namespace tiletune::emulator
