#pragma once

#include <string>

#include "tuner/environment.hpp"
#include "tuner/messages.hpp"

namespace tiletune {

/// Throws a MachineError if the device's compiler is missing.
Toolchain find_toolchain(const DeviceInfo& device);

/// What the compiler is given for any kernel on the CPU.
std::vector<std::string> cpu_flags();

/// Writes `request.output`, whole or not at all. Throws a Fault if the kernel does not compile.
/// For a GPU that is the kernel's symbol, a zero byte and the cubin, and the compiler's report goes beside it in a
/// .log.
void compile(const CompileRequest& request);

}  // namespace tiletune
