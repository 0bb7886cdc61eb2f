#pragma once

#include "kernels/arch/memory.cuh"

namespace tiletune {

/// Prefetches the rows that a CPU kernel needs next, a little at each step of its present work. The processor does not
/// see them coming, and would stall on them if they were asked for all at once.
class Lookahead {
 public:
  Lookahead() = default;

  /// Asks for all of it within so many `steps`.
  template <class T>
  Lookahead(const T* first, Index row_stride, Index rows, Index elements, Index steps) : rows_(rows) {
    constexpr Index size = sizeof(T);
    if (row_stride == elements && rows > 1) {
      elements *= rows;
      rows_ = 1;
    }
    // Lines count back from a row's end. Its first is often the last of what came before.
    span_ = ((elements * size) - 1) / cache_line * cache_line;
    row_end_ = reinterpret_cast<const char*>(first + elements) - 1;
    next_ = row_end_ - span_;
    stride_ = row_stride * size;
    pace_ = ceil_div(rows_ * ((span_ / cache_line) + 1), steps);
  }

  void step() {
    TILETUNE_NO_UNROLL
    for (Index line = 0; line < pace_ && rows_ > 0; ++line) {
      arch::prefetch_if(true, next_);
      next_ += cache_line;
      if (next_ > row_end_) {
        row_end_ += stride_;
        next_ = row_end_ - span_;
        --rows_;
      }
    }
  }

 private:
  static constexpr int cache_line = 64;

  const char* next_ = nullptr;
  const char* row_end_ = nullptr;
  Index span_ = 0;
  Index stride_ = 0;
  Index rows_ = 0;
  Index pace_ = 0;
};

}  // namespace tiletune
