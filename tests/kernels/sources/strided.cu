// A tiled product at any strides.
#include <cuda_fp16.h>

constexpr int tile = 16;

__global__ void product(const float* a, const float* b, float* c, int m, int n, int k, long a_row, long a_step,
                        long b_step, long b_column, long c_row, long c_column) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * tile + y;
  const int column = blockIdx.x * tile + x;
  float sum = 0;
  for (int start = 0; start < k; start += tile) {
    a_tile[y][x] = row < m && start + x < k ? a[row * a_row + (start + x) * a_step] : 0;
    b_tile[y][x] = column < n && start + y < k ? b[(start + y) * b_step + column * b_column] : 0;
    __syncthreads();  // filled
    for (int i = 0; i < tile; ++i) {
      sum += a_tile[y][i] * b_tile[i][x];
    }
    __syncthreads();  // used
  }
  if (row < m && column < n) {
    c[row * c_row + column * c_column] = sum;
  }
}
