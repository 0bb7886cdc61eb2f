#pragma once

#include <string>

#include "tuner/messages.hpp"

namespace tiletune {

struct Toolchain {
  std::string name;      ///< "g++ 12.2.0"
  std::string identity;  ///< Changes with anything that changes the compiler's output: its version, flags and target.
};

/// Throws a MachineError if the device's compiler is missing.
Toolchain find_toolchain(const DeviceInfo& device);

/// Writes `request.output`, whole or not at all. Throws a Fault if the kernel does not compile.
/// For a GPU that is the kernel's symbol, a zero byte and the cubin, and the compiler's report goes beside it in a
/// .log.
void compile(const CompileRequest& request);

}  // namespace tiletune
