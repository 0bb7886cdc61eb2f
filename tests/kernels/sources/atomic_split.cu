// Split-K at two levels: units add into shared memory, and cubes into the cleared output.
extern "C" __global__ void product(const float* a, const float* b, float* c, int n, int k) {
  __shared__ float sums[16];
  const int row = blockIdx.y;
  const int column = blockIdx.x * 16 + threadIdx.x;
  if (threadIdx.y == 0) {
    sums[threadIdx.x] = 0;
  }
  __syncthreads();
  float sum = 0;
  for (int step = blockIdx.z * 2 + threadIdx.y; step < k && column < n; step += 4) {
    sum += a[row * k + step] * b[step * n + column];
  }
  atomicAdd(&sums[threadIdx.x], sum);
  __syncthreads();
  if (threadIdx.y == 0 && column < n) {
    atomicAdd(&c[row * n + column], sums[threadIdx.x]);
  }
}
