#pragma once

#include <string>
#include <vector>

namespace tiletune::emulator {

/// The functions that GCC's instrumentation calls. A kernel is linked with `--wrap` for each, so that ours can have
/// other names, and tiletune itself can still be built with real sanitizers.
std::vector<std::string> hook_names();

}  // namespace tiletune::emulator
