// A unit for each output element of a packed, channels-last, two-dimensional convolution.
__global__ void direct_conv(const float* x, const float* w, float* y, int count, int height, int width, int inputs,
                            int outputs, int rows, int columns, int top, int left) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) {
    return;
  }
  const int pixel = index / outputs;
  const int image = pixel / columns / rows;
  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    const int row = pixel / columns % rows + tap / 3 - top;
    const int column = pixel % columns + tap % 3 - left;
    if (row >= 0 && row < height && column >= 0 && column < width) {
      for (int channel = 0; channel < inputs; ++channel) {
        sum += x[((image * height + row) * width + column) * inputs + channel] *
               w[(index % outputs * 9 + tap) * inputs + channel];
      }
    }
  }
  y[index] = sum;
}
