#pragma once

#include "kernels/shipped/tensor_map.cuh"

// nvcc needs -std=c++20 and --expt-relaxed-constexpr for what follows, of which no kernel uses every constant.
#pragma nv_diag_suppress 177

namespace tiletune::shipped {

/// Returns a cudaError_t. `arguments` holds the address of each.
template <class Kernel>
int launch(Kernel* kernel, unsigned cubes, unsigned units, int shared_bytes, const void** arguments, void* stream) {
  const auto* function = reinterpret_cast<const void*>(kernel);
  // More than this has to be asked for, on each device.
  const cudaError_t error =
      shared_bytes > (48 << 10)
          ? cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes)
          : cudaSuccess;
  return error != cudaSuccess ? error
                              : cudaLaunchKernel(function, dim3(cubes), dim3(units), const_cast<void**>(arguments),
                                                 shared_bytes, static_cast<cudaStream_t>(stream));
}

}  // namespace tiletune::shipped
