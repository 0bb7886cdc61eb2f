// Half-pixel centres, in units of which a pixel has 2 * outputs.
struct Sample {
  __device__ Sample(int output, int inputs, int outputs) {
    const int position = max((2 * output + 1) * inputs - outputs, 0);
    low = position / (2 * outputs);
    high = min(low + 1, inputs - 1);
    share = float(position % (2 * outputs)) / float(2 * outputs);
  }

  int low;
  int high;
  float share;
};

// A unit for each output element of a packed, channels-last resize.
__global__ void bilinear(const float* x, float* y, int count, int height, int width, int rows, int columns,
                         int channels) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) {
    return;
  }
  const int pixel = index / channels;
  const Sample down(pixel / columns % rows, height, rows);
  const Sample across(pixel % columns, width, columns);
  const float* image = x + pixel / columns / rows * height * width * channels + index % channels;
  const auto row = [&](int i) {
    return (1 - across.share) * image[(i * width + across.low) * channels] +
           across.share * image[(i * width + across.high) * channels];
  };
  y[index] = (1 - down.share) * row(down.low) + down.share * row(down.high);
}
