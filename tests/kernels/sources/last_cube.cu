// Split-K in one launch: the cube that takes the last ticket of a row adds up the parts.
__global__ void product(const float* a, const float* b, float* c, unsigned* workspace, int m, int n, int k) {
  __shared__ bool is_last;
  const int row = blockIdx.y;
  float* parts = reinterpret_cast<float*>(workspace + m) + row * gridDim.x * n;
  for (int column = threadIdx.x; column < n; column += blockDim.x) {
    float sum = 0;
    for (int step = blockIdx.x; step < k; step += gridDim.x) {
      sum += a[row * k + step] * b[step * n + column];
    }
    parts[blockIdx.x * n + column] = sum;
  }
  __threadfence();
  __syncthreads();  // published
  if (threadIdx.x == 0) {
    is_last = atomicInc(&workspace[row], gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();  // told
  for (int column = threadIdx.x; is_last && column < n; column += blockDim.x) {
    float sum = 0;
    for (int part = 0; part < gridDim.x; ++part) {
      sum += __ldcg(&parts[part * n + (n - 1 - column)]);
    }
    c[row * n + (n - 1 - column)] = sum;
  }
}
