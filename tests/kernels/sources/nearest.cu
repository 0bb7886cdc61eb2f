__device__ int source_of(int output, int inputs, int outputs) { return output * inputs / outputs; }

// A unit for each output element of a packed, channels-last resize.
__global__ void nearest(const float* x, float* y, int count, int height, int width, int rows, int columns,
                        int channels) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) {
    const int pixel = index / channels;
    const int row = pixel / columns / rows * height + source_of(pixel / columns % rows, height, rows);
    y[index] = x[(row * width + source_of(pixel % columns, width, columns)) * channels + index % channels];
  }
}
