#pragma once

#include "tuner/devices/toolkit.hpp"
#include "tuner/messages.hpp"
#include "tuner/system/files.hpp"

namespace tiletune {

/// A compiled GPU kernel. Its file is the symbol, a zero byte, the cubin and the PTX.
struct GpuCode {
  std::string symbol;
  std::string cubin;  ///< Left out where only the emulator will run it, and its launch bounds settle its registers.
  std::string ptx;
  std::string log;  ///< With the assembler's count of registers and spills. It lies beside the file.

  void write(const std::string& path) const;
};

/// A damaged file is removed, with a MachineError.
GpuCode read_gpu_code(const std::string& path);

/// "sm_90a". Only the "a" targets have wgmma, tcgen05 and the like.
std::string target_name(int architecture, std::string_view prefix = "sm");

/// "NVRTC 13.0". Throws a MachineError if the library cannot be loaded.
std::string nvrtc_version(const Toolkit& toolkit);

// Each throws a Fault with the compiler's log if the source does not compile.
/// For tiletune's own kernels, which include no standard header.
GpuCode compile_with_nvrtc(const Toolkit& toolkit, const CompileRequest& request);
/// For a user's. It writes the files that they rest on to `dependencies`, as make would read them.
GpuCode compile_with_nvcc(const Toolkit& toolkit, const CompileRequest& request, const Scratch& scratch,
                          const std::string& dependencies);

}  // namespace tiletune
