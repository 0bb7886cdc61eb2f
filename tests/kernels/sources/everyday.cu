// A file as people write them: two launches, templates, a local header, and the host code that goes with them.
#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <cassert>
#include <cstdio>
#include <iostream>
#include <vector>

#include "include/everyday.cuh"

namespace mine {

__constant__ float ones[2] = {1, 1};

template <class T, int Planes>
__global__ void __launch_bounds__(32 * Planes)
    dots(const T* __restrict__ a, const T* __restrict__ b, float2* sums, int n, int k) {
  extern __shared__ __align__(16) unsigned char memory[];
  float* row = reinterpret_cast<float*>(memory);
  const auto block = cooperative_groups::this_thread_block();
  for (int step = block.thread_rank(); step < k; step += blockDim.x) {
    row[step] = to_float(__ldg(a + blockIdx.x * k + step));
  }
  block.sync();
  for (int column = threadIdx.x / 32; column < n; column += Planes) {
    float sum = 0;
#pragma unroll 4
    for (int step = threadIdx.x % 32; step < k; step += 32) {
      sum = fmaf(row[step], to_float(b[step * n + column]), sum);
    }
    asm volatile("" ::: "memory");
    sum = plane_sum(sum);
    const uint32_t lanes = __ballot_sync(__activemask(), 1);
    assert(__popc(lanes) == 32 && __all_sync(lanes, min(k, 1) == 1));
    if (threadIdx.x % 32 == 0) {
      sums[blockIdx.x * n + column] = make_float2(fminf(sum, FLT_MAX), sqrtf(expf(0.0F)) * ones[column % 2]);
    }
  }
}

}  // namespace mine

extern "C" __global__ void finish(const float2* sums, TILETUNE_OUTPUT* c, int64_t count, float scale) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) {
    const float2 pair = sums[index];
    c[index] = static_cast<TILETUNE_OUTPUT>(pair.x * pair.y * scale * 2);
  }
}

void launch(const __half* a, const __half* b, float2* sums, int m, int n, int k, cudaStream_t stream) {
  mine::dots<__half, N><<<m, 32 * N, 4 * k, stream>>>(a, b, sums, n, k);
}

int main() {
  std::vector<float> host(4);
  std::cout << "a brace in a string: }" << std::endl;
}
