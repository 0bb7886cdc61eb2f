// A unit for each output element of a packed, channels-last 3x3 depthwise convolution with hwio weights.
__global__ void depthwise(const float* x, const float* w, float* y, int count, int height, int width, int channels,
                          int rows, int columns, int stride, int padding) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) {
    return;
  }
  const int channel = index % channels;
  const int pixel = index / channels;
  const int image = pixel / columns / rows;
  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    const int row = pixel / columns % rows * stride + tap / 3 - padding;
    const int column = pixel % columns * stride + tap % 3 - padding;
    if (row >= 0 && row < height && column >= 0 && column < width) {
      sum += x[((image * height + row) * width + column) * channels + channel] * w[tap * channels + channel];
    }
  }
  y[index] = sum;
}
