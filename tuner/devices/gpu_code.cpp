#include "tuner/devices/gpu_code.hpp"

#include <fmt/core.h>

#include "catalogue/text.hpp"
#include "tuner/devices/compiler.hpp"
#include "tuner/devices/host_device.hpp"
#include "tuner/emulator/ptx/cubin.hpp"
#include "tuner/system/process.hpp"

namespace tiletune {
namespace {

constexpr std::string_view entry_variable = "tiletune_entry";

/// Takes the variable that points to the kernel out of the PTX, and returns the kernel's symbol.
std::string take_symbol(std::string& ptx) {
  const std::string assignment = fmt::format(" {} = ", entry_variable);
  const size_t at = ptx.find(assignment);
  if (at == std::string::npos) {
    throw Fault(Status::compile_error, "error: nvcc's PTX does not name the kernel");
  }
  const size_t start = ptx.rfind('\n', at) + 1;
  const size_t end = ptx.find(';', at);
  std::string symbol = ptx.substr(at + assignment.size(), end - at - assignment.size());
  ptx.erase(start, end + 1 - start);
  return symbol;
}

/// An older ptxas reads newer PTX that uses nothing new, once it no longer says that it is newer. It names its own
/// version only when it refuses one.
void lower_version(std::string& ptx, const Toolkit& toolkit, const Scratch& scratch) {
  if (toolkit.ptxas.parent_path() == toolkit.nvcc.parent_path()) {
    return;
  }
  const size_t start = ptx.find("\n.version ") + 1;
  const size_t length = ptx.find('\n', start) - start;
  write_file(scratch / "version.ptx", ptx.substr(start, length) + "\n.target sm_80\n");
  const std::string answer =
      run_program({toolkit.ptxas, scratch / "version.ptx", "-o", scratch / "version.cubin"}).text;
  constexpr std::string_view phrase = "current version is '";
  if (const size_t at = answer.find(phrase); at != std::string::npos) {
    ptx.replace(start, length, fmt::format(".version {}", split(std::string_view(answer).substr(at), '\'')[1]));
  }
}

}  // namespace

void GpuCode::write(const std::string& path) const {
  write_file(path + ".log", log);
  write_file(path, symbol + '\0' + cubin + ptx);
}

GpuCode read_gpu_code(const std::string& path) {
  const std::string file = read_file(path);
  const size_t end = std::min(file.find('\0'), file.size());
  const std::string_view rest = std::string_view(file).substr(std::min(end + 1, file.size()));
  const size_t cubin = ptx::cubin_size(rest);
  if (cubin >= rest.size()) {
    discard_binary(path, "it is cut short");
  }
  return {.symbol = file.substr(0, end),
          .cubin = std::string(rest.substr(0, cubin)),
          .ptx = std::string(rest.substr(cubin))};
}

std::string target_name(int architecture, std::string_view prefix) {
  return fmt::format("{}_{}{}", prefix, architecture, architecture >= 90 ? "a" : "");
}

GpuCode compile_with_nvcc(const Toolkit& toolkit, const CompileRequest& request, const Scratch& scratch,
                          const std::string& dependencies) {
  // Taking the kernel's address instantiates it, and tells its symbol.
  write_file(scratch / "kernel.cu", fmt::format("{}extern \"C\" {{ __device__ auto* {} = &{}; }}\n", request.source,
                                                entry_variable, request.entry));
  const bool wants_lines = request.line_information || request.target == DeviceKind::emulator;
  std::vector<std::string> command{toolkit.nvcc,
                                   "--ptx",
                                   "--std=c++20",
                                   "--expt-relaxed-constexpr",
                                   "--allow-unsupported-compiler",
                                   "--disable-warnings",
                                   "--compiler-bindir=" + host_compiler(),
                                   "--gpu-architecture=" + target_name(request.architecture, "compute"),
                                   "-MMD",
                                   "-MF",
                                   dependencies,
                                   "-I" + request.include_folder,
                                   "-I" + request.include_folder + "/kernels/external/include",
                                   "-I" + std::filesystem::path(request.user_files.front().path).parent_path().string(),
                                   scratch / "kernel.cu",
                                   "-o",
                                   scratch / "kernel.ptx"};
  std::vector<std::string> assembly{
      toolkit.ptxas,          "--verbose", "--gpu-name=" + target_name(request.architecture),
      scratch / "kernel.ptx", "-o",        scratch / "kernel.cubin"};
  if (wants_lines) {
    command.emplace_back("--generate-line-info");
  }
  if (request.line_information) {
    assembly.emplace_back("--generate-line-info");
  }
  run_compiler(command);

  GpuCode code{.ptx = read_file(scratch / "kernel.ptx")};
  code.symbol = take_symbol(code.ptx);
  lower_version(code.ptx, toolkit, scratch);
  write_file(scratch / "kernel.ptx", code.ptx);
  assembly.push_back("--entry=" + code.symbol);
  code.log = run_compiler(assembly);
  code.cubin = read_file(scratch / "kernel.cubin");
  return code;
}

}  // namespace tiletune
