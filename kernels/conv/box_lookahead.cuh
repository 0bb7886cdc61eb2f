#pragma once

#include "kernels/conv/copy_box.cuh"

namespace tiletune::conv {

/// Asks for the cache lines that a later copy will touch, a few at a time, so that memory works while the core does.
class BoxLookahead {
 public:
  BoxLookahead() = default;

  /// Of the side that `runs` copies from, spread over so many `turns`.
  BoxLookahead(const void* first, int element_bytes, Runs runs, Index turns) : row_(static_cast<const char*>(first)) {
    for (Run& run : runs.at) {
      run.to = run.from *= element_bytes;
    }
    rows_ = runs.simplified();
    if (rows_.at[0].from <= cache_line) {
      const Run row = rows_.remove(0);
      row_lines_ = ceil_div(((row.extent - 1) * row.from) + 1, cache_line);
    }
    left_ = row_lines_;
    for (const Run& run : rows_.at) {
      left_ *= run.extent;
    }
    each_turn_ = ceil_div(left_, greatest(turns, 1));
  }

  void take_turn() {
    Index wanted = least(each_turn_, left_);
    left_ -= wanted;
    while (wanted > 0) {
      const Index end = least(line_ + wanted, row_lines_);
      wanted -= end - line_;
      TILETUNE_NO_UNROLL
      for (Index line = line_; line < end; ++line) {
        arch::prefetch_if(true, row_ + (line * cache_line));
      }
      line_ = end;
      if (end == row_lines_) {
        next_row();
      }
    }
  }

 private:
  static constexpr int cache_line = 64;

  void next_row() {
    line_ = 0;
    TILETUNE_NO_UNROLL
    for (int i = 0; i < Runs::rank; ++i) {
      row_ += rows_.at[i].from;
      if (++at_[i] < rows_.at[i].extent) {
        return;
      }
      row_ -= at_[i] * rows_.at[i].from;
      at_[i] = 0;
    }
  }

  const char* row_ = nullptr;
  Runs rows_;
  int at_[Runs::rank] = {};
  Index row_lines_ = 1;
  Index line_ = 0;
  Index left_ = 0;
  Index each_turn_ = 0;
};

}  // namespace tiletune::conv
