#pragma once

#include <cstdint>

namespace tiletune::reference {

/// Packed row-major matrices, a batch after another.
struct DenseProduct {
  int64_t batch = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  const float* a = nullptr;
  const float* b = nullptr;
  const float* bias = nullptr;  ///< Optional: one value a column.
  float* sums = nullptr;        ///< a · b + bias, added up in f64 and rounded once.
  float* magnitudes = nullptr;  ///< |a| · |b| + |bias|.
};

/// Runs on all cores, blocked for their caches: for a large problem the tuner waits for this.
void multiply(const DenseProduct& product);

}  // namespace tiletune::reference
