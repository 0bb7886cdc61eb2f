#include "tuner/devices/driver.hpp"

#include <dlfcn.h>

#include "catalogue/errors.hpp"

namespace tiletune::driver {
namespace {

decltype(&cuGetProcAddress) look_up() {
  static auto* const function = [] {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY);
    return reinterpret_cast<decltype(&cuGetProcAddress)>(library != nullptr ? dlsym(library, "cuGetProcAddress_v2")
                                                                            : nullptr);
  }();
  return function;
}

}  // namespace

bool is_installed() { return look_up() != nullptr; }

void* find(const char* name) {
  void* address = nullptr;
  if (!is_installed() || look_up()(name, &address, 12000, CU_GET_PROC_ADDRESS_DEFAULT, nullptr) != CUDA_SUCCESS ||
      address == nullptr) {
    throw MachineError("the NVIDIA driver has no {}; tiletune needs release 525 or later", name);
  }
  return address;
}

std::string describe(CUresult error) {
  const char* name = nullptr;
  const char* text = nullptr;
  TILETUNE_DRIVER(cuGetErrorName)(error, &name);
  TILETUNE_DRIVER(cuGetErrorString)(error, &text);
  return name != nullptr && text != nullptr ? fmt::format("{}: {}", name, text)
                                            : fmt::format("error {}", static_cast<int>(error));
}

void require(CUresult error) {
  if (error != CUDA_SUCCESS) {
    throw MachineError("CUDA: {}", describe(error));
  }
}

}  // namespace tiletune::driver
