#pragma once

#include "tuner/emulator/warp.hpp"

namespace tiletune::emulator {

/// Takes a lane's arguments from its transfer, and leaves the result there.
using SystemCall = void (*)(Warp& warp, int lane);

/// The functions that the driver supplies to kernels. Null for any other name.
SystemCall system_call(std::string_view name);

}  // namespace tiletune::emulator
