#pragma once

#include <string>

#include "tuner/environment.hpp"
#include "tuner/messages.hpp"

namespace tiletune {

/// Throws a MachineError if the device's compiler is missing.
Toolchain find_toolchain(const DeviceInfo& device);

/// What the compiler is given for any kernel on the CPU.
std::vector<std::string> cpu_flags();

/// g++, or what TILETUNE_CXX names. Kernels for the CPU use its vector extensions, so this is not $CXX.
std::string host_compiler();

/// Returns what the compiler printed. Throws that as a Fault if the source is to blame, or else as a MachineError.
std::string run_compiler(const std::vector<std::string>& command);

/// Writes `request.output`, whole or not at all. Throws a Fault if the kernel does not compile.
void compile(const CompileRequest& request);

/// Whether a compiled file is there. For a user's kernel, all that it was compiled from must also be unchanged.
bool is_up_to_date(const std::string& output, bool is_users);

}  // namespace tiletune
