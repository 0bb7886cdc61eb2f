#pragma once

#include <cuda_runtime_api.h>

#include "kernels/shipped/tensor_map.cuh"

// nvcc needs -std=c++20 and --expt-relaxed-constexpr for what follows, of which no kernel uses every constant.
#pragma nv_diag_suppress 177

namespace tiletune::shipped {

inline CUresult encode_map(CUtensorMap* map, const void* base, const MapShape& shape) {
  // The runtime hands out the driver's functions, so that nothing links against a driver that may be absent.
  static auto* const encode = [] {
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &address, 12000, cudaEnableDefault, nullptr);
#else
    cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &address, cudaEnableDefault, nullptr);
#endif
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(address);
  }();
  if (encode == nullptr) {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  const CUresult error = encode_map(encode, map, base, shape);
  // A thread that has yet to call the runtime has no context. Any other keeps the one that it has.
  int device = 0;
  const bool has_context_now = error == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess &&
                               cudaSetDevice(device) == cudaSuccess;
  return has_context_now ? encode_map(encode, map, base, shape) : error;
}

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
