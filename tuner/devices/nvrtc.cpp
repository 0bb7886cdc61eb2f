#include <dlfcn.h>
#include <nvrtc.h>

#include "catalogue/errors.hpp"
#include "tuner/devices/cuda.hpp"

namespace tiletune {
namespace {

/// Linking NVRTC would cost every command its loading time, and keep tiletune from starting without it.
void* library() {
  static void* const handle = [] {
    void* opened = dlopen(TILETUNE_CUDA_LIBRARIES "/" TILETUNE_NVRTC_NAME, RTLD_LAZY);
    opened = opened != nullptr ? opened : dlopen(TILETUNE_NVRTC_NAME, RTLD_LAZY);
    if (opened == nullptr) {
      throw MachineError("{}; install the CUDA Toolkit from https://developer.nvidia.com/cuda-downloads", dlerror());
    }
    return opened;
  }();
  return handle;
}

#define TILETUNE_NVRTC(name) reinterpret_cast<decltype(&(name))>(dlsym(library(), #name))

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) {
    throw MachineError("NVRTC: {}", TILETUNE_NVRTC(nvrtcGetErrorString)(result));
  }
}

/// The major and minor version.
std::pair<int, int> version() {
  std::pair<int, int> numbers;
  check(TILETUNE_NVRTC(nvrtcVersion)(&numbers.first, &numbers.second));
  return numbers;
}

template <class Size, class Read>
std::string read_text(nvrtcProgram program, Size size_of, Read read) {
  size_t size = 0;
  check(size_of(program, &size));
  std::string text(size, '\0');
  check(read(program, text.data()));
  return text;
}

}  // namespace

std::string nvrtc_version() { return fmt::format("NVRTC {}.{}", version().first, version().second); }

Cubin compile_with_nvrtc(const CompileRequest& request, const std::string& source,
                         const std::vector<std::string>& options) {
  nvrtcProgram program = nullptr;
  check(TILETUNE_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            TILETUNE_NVRTC(nvrtcDestroyProgram));
  check(TILETUNE_NVRTC(nvrtcAddNameExpression)(program, request.entry.c_str()));

  // Only the "a" targets have wgmma, tcgen05 and the like.
  const std::string target =
      fmt::format("--gpu-architecture=sm_{}{}", request.architecture, request.architecture >= 90 ? "a" : "");
  std::vector<const char*> arguments{target.c_str(), "--std=c++20", "--device-as-default-execution-space",
                                     "--ptxas-options=--verbose"};
  if (version() >= std::pair(12, 9)) {
    arguments.push_back("--no-cache");  // Its own cache would start the driver in every compiler process.
  }
  if (request.line_information) {
    arguments.push_back("--generate-line-info");
  }
  for (const std::string& option : options) {
    arguments.push_back(option.c_str());
  }
  arguments.push_back("-I" TILETUNE_CUDA_INCLUDES);
  arguments.push_back("-I" TILETUNE_CUDA_INCLUDES "/cccl");

  const nvrtcResult result =
      TILETUNE_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(arguments.size()), arguments.data());
  std::string log = read_text(program, TILETUNE_NVRTC(nvrtcGetProgramLogSize), TILETUNE_NVRTC(nvrtcGetProgramLog));
  std::erase(log, '\0');
  if (result != NVRTC_SUCCESS) {
    if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID) {
      throw Fault(Status::compile_error, log);
    }
    throw MachineError("{}: {}", TILETUNE_NVRTC(nvrtcGetErrorString)(result), log);
  }
  const char* symbol = nullptr;
  check(TILETUNE_NVRTC(nvrtcGetLoweredName)(program, request.entry.c_str(), &symbol));
  return {.symbol = symbol,
          .code = read_text(program, TILETUNE_NVRTC(nvrtcGetCUBINSize), TILETUNE_NVRTC(nvrtcGetCUBIN)),
          .log = log};
}

}  // namespace tiletune
