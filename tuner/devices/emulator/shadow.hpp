#pragma once

#include <array>
#include <bit>
#include <vector>

#include "tuner/devices/emulator/module.hpp"
#include "tuner/devices/emulator/ordering.hpp"

namespace tiletune::emulator {

/// An access, as it is remembered.
struct Stamp : Moment {
  bool atomic = false;
  Site site = 0;
};

/// The history of some neighbouring bytes that have always been accessed together.
struct Cell {
  Stamp write;
  Stamp update;                ///< The last atomic or volatile write.
  std::array<Stamp, 2> reads;  ///< The last, and the earlier one that is likeliest to race with a write.
};

/// Cells for a buffer. Each page starts with cells of 16 bytes, and splits them when a narrower access comes.
class Shadow {
 public:
  explicit Shadow(size_t bytes) : pages_((bytes / page_bytes) + 1) {}

  /// Calls `visit(cell, offset)` for each cell of a range.
  template <class Visit>
  void for_each(size_t offset, size_t bytes, Visit visit) {
    const int shift = std::countr_zero(offset | bytes | widest_cell);
    for (const size_t end = offset + bytes; offset < end;) {
      Page& page = pages_[offset / page_bytes];
      if (shift < page.shift) {
        page.refine(shift);
      }
      visit(page.cells[(offset % page_bytes) >> page.shift], offset);
      offset += size_t{1} << page.shift;
    }
  }

 private:
  static constexpr size_t page_bytes = 512;
  static constexpr size_t widest_cell = 16;

  struct Page {
    std::vector<Cell> cells;
    int shift = std::countr_zero(page_bytes);

    void refine(int finer) {
      std::vector<Cell> split(page_bytes >> finer);
      for (size_t i = 0; i < split.size() && !cells.empty(); ++i) {
        split[i] = cells[i >> (shift - finer)];
      }
      cells = std::move(split);
      shift = finer;
    }
  };

  std::vector<Page> pages_;
};

}  // namespace tiletune::emulator
