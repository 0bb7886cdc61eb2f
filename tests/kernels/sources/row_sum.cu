// A plane for each contiguous row: its sum, its mean, or whether any of it is not zero.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__global__ void fold(const TILETUNE_INPUT* x, TILETUNE_OUTPUT* y, int length, float scale, int is_any) {
  float sum = 0;
  for (int i = threadIdx.x; i < length; i += 32) {
    const float value = x[blockIdx.x * length + i];
    sum += is_any ? (value != 0 ? 1.0F : 0.0F) : value;
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(0xFFFFFFFF, sum, distance);
  }
  if (threadIdx.x == 0) {
    y[blockIdx.x] = is_any ? fminf(sum, 1) : sum / scale;
  }
}
