// c = a * b from f16 to f32 on tensor cores. Each warp computes a strip of 16 x 16 tiles.
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

template <int Tiles>
__global__ void hgemm(const half* a, const half* b, float* c, int m, int n, int k) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 16;
  const int column = blockIdx.x * Tiles * 16;
  if (row >= m) {
    return;
  }
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[Tiles];
  for (auto& sum : sums) {
    wmma::fill_fragment(sum, 0.0F);
  }
  for (int start = 0; start < k; start += 16) {
    wmma::load_matrix_sync(left, a + row * k + start, k);
    for (int i = 0; i < Tiles; ++i) {
      wmma::load_matrix_sync(right, b + start * n + column + 16 * i, n);
      wmma::mma_sync(sums[i], left, right, sums[i]);
    }
  }
  for (int i = 0; i < Tiles; ++i) {
    wmma::store_matrix_sync(c + row * n + column + 16 * i, sums[i], n, wmma::mem_row_major);
  }
}
