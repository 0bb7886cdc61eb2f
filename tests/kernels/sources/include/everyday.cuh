#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <type_traits>

#define DEVICE_FUNCTION __device__ __forceinline__

template <class T>
DEVICE_FUNCTION float to_float(T value) {
  if constexpr (std::is_same_v<T, __half>) {
    return __half2float(__hadd(value, __float2half(0.0F)));
  } else {
    return __bfloat1622float2(__halves2bfloat162(value, value)).y;
  }
}

static inline __device__ float plane_sum(float value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) {
    value += __shfl_down_sync(0xFFFFFFFF, value, distance);
  }
  return value;
}
