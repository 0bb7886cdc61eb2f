#include <dlfcn.h>

#include "catalogue/errors.hpp"
#include "tuner/devices/gpu_code.hpp"

// NVRTC is loaded when it is first needed, and called without its header. So a tiletune that was built without CUDA
// can emulate as soon as the library is there.
namespace tiletune {
namespace {

using Program = void*;

constexpr int compilation_error = 6;
constexpr int name_expression_not_valid = 10;

class Nvrtc {
 public:
  explicit Nvrtc(const Toolkit& toolkit) : library_(dlopen(toolkit.nvrtc.c_str(), RTLD_LAZY)) {
    if (library_ == nullptr) {
      throw MachineError("{}", dlerror());
    }
    require("nvrtcVersion", &version.first, &version.second);
    // NVRTC opens this by its name alone, which finds it only if it is loaded or in the system's own folders.
    dlopen((toolkit.nvrtc.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", version.first, version.second))
               .c_str(),
           RTLD_LAZY);
  }

  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library_, name))(arguments...);
  }

  template <class... Arguments>
  void require(const char* name, Arguments... arguments) const {
    if (const int result = call(name, arguments...); result != 0) {
      throw MachineError("{}: {}", name, call<const char*>("nvrtcGetErrorString", result));
    }
  }

  /// `getter` is a function such as nvrtcGetPTX, beside which there is one for the size.
  std::string bytes(const std::string& getter, Program program) const {
    size_t size = 0;
    require((getter + "Size").c_str(), program, &size);
    std::string text(size, '\0');
    require(getter.c_str(), program, text.data());
    return text;
  }

  std::string text(const std::string& getter, Program program) const {
    std::string whole = bytes(getter, program);
    std::erase(whole, '\0');
    return whole;
  }

  std::pair<int, int> version;

 private:
  void* library_;
};

}  // namespace

std::string nvrtc_version(const Toolkit& toolkit) {
  const Nvrtc nvrtc(toolkit);
  return fmt::format("NVRTC {}.{}", nvrtc.version.first, nvrtc.version.second);
}

GpuCode compile_with_nvrtc(const Toolkit& toolkit, const CompileRequest& request) {
  const Nvrtc nvrtc(toolkit);
  Program program = nullptr;
  nvrtc.require("nvrtcCreateProgram", &program, request.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const std::shared_ptr<Program> owner(&program, [&](Program* made) { nvrtc.call("nvrtcDestroyProgram", made); });
  nvrtc.require("nvrtcAddNameExpression", program, request.entry.c_str());

  // Every built-in kernel has launch bounds, within which ptxas always makes it fit. So the emulator needs no cubin.
  const bool is_for_card = request.target == DeviceKind::cuda;
  const std::string target = "--gpu-architecture=" + target_name(request.architecture, is_for_card ? "sm" : "compute");
  const std::string includes = "-I" + request.include_folder;
  std::vector<const char*> arguments{target.c_str(), includes.c_str(), "--std=c++20",
                                     "--device-as-default-execution-space", "--ptxas-options=--verbose"};
  if (nvrtc.version >= std::pair(12, 9)) {
    arguments.push_back("--no-cache");  // Its own cache would start the driver in every compiler process.
  }
  if (request.line_information || !is_for_card) {
    arguments.push_back("--generate-line-info");
  }

  const int result = nvrtc.call("nvrtcCompileProgram", program, static_cast<int>(arguments.size()), arguments.data());
  const std::string log = nvrtc.text("nvrtcGetProgramLog", program);
  if (result == compilation_error || result == name_expression_not_valid) {
    throw Fault(Status::compile_error, log);
  }
  if (result != 0) {
    throw MachineError("{}: {}", nvrtc.call<const char*>("nvrtcGetErrorString", result), log);
  }
  const char* symbol = nullptr;
  nvrtc.require("nvrtcGetLoweredName", program, request.entry.c_str(), &symbol);
  return {.symbol = symbol,
          .cubin = is_for_card ? nvrtc.bytes("nvrtcGetCUBIN", program) : "",
          .ptx = nvrtc.text("nvrtcGetPTX", program),
          .log = log};
}

}  // namespace tiletune
