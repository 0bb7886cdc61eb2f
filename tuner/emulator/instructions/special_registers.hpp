#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tiletune::emulator {

class Warp;

using SpecialRegister = std::function<uint64_t(const Warp& warp, int lane)>;

/// For a name such as "%tid.x". Empty if the emulator has no such register.
SpecialRegister special_register(std::string_view name);

}  // namespace tiletune::emulator
