// A unit for each contiguous row: its largest value and where it stands.
#include <cmath>

__global__ void largest(const float* x, float* y, unsigned* indices, int length) {
  const float* row = x + blockIdx.x * length;
  float best = -INFINITY;
  unsigned where = 0;
  for (int i = 0; i < length; ++i) {
    if (row[i] > best || (isnan(row[i]) && !isnan(best))) {
      best = row[i];
      where = i;
    }
  }
  y[blockIdx.x] = best;
  indices[blockIdx.x] = where;
}
