#pragma once

#include <cuda.h>

#include <string>

// NVIDIA's driver, loaded on first use. Nothing links against it or against the CUDA runtime, so one build of
// tiletune starts without a driver, and works with any from CUDA 12.0 on.
namespace tiletune::driver {

/// Whether there is a driver to load.
bool is_installed();

/// A function as CUDA 12.0 declared it. Throws a MachineError if there is none.
void* find(const char* name);

/// "CUDA_ERROR_ILLEGAL_ADDRESS: an illegal memory access was encountered"
std::string describe(CUresult error);

/// For calls that no kernel can make fail. Throws a MachineError.
void require(CUresult error);

}  // namespace tiletune::driver

/// The driver's function of this name.
#define TILETUNE_DRIVER(name)                                                                         \
  [] {                                                                                                \
    static auto* const function = reinterpret_cast<decltype(&(name))>(tiletune::driver::find(#name)); \
    return function;                                                                                  \
  }()
