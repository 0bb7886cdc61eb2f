#pragma once

#include <memory>
#include <vector>

#include "tuner/emulator/sanitizer/vector_clock.hpp"

namespace tiletune::emulator {

/// An index into a module's locations.
using Site = uint32_t;

enum class Strength : uint8_t {
  weak,
  plain_volatile,  ///< A volatile access to shared memory that is not used as a flag.
  strong,
};

/// An access by some lanes, as it is remembered.
struct Stamp {
  uint32_t cluster = 0;
  uint32_t clock = 0;
  LaneMask lanes = 0;
  Site site = 0;
  Row row = 0;
  Strength strength : 2;
  Scope scope : 2;
  bool writes : 1;
  bool is_update : 1;        ///< A read-modify-write.
  uint8_t lane_at_site : 5;  ///< Other lanes may have come later, from other sites.

  [[nodiscard]] Epoch epoch() const { return {.cluster = cluster, .clock = clock, .lanes = lanes, .row = row}; }
};

/// The history of some neighbouring bytes that have always been accessed together. It has every access that a later
/// one could race with, in lists that rarely hold more than one stamp.
class Cell {
 public:
  enum List : uint8_t {
    writes,  ///< Several are unordered, and wrote the same bytes.
    reads,   ///< Since then.
    before,  ///< What the first of the writes came after, and so the others must too.
    strong,  ///< Atomic and volatile accesses since the writes.
  };

  [[nodiscard]] Cell copy() const {
    Cell same;
    same.last_ = last_;
    same.more_ = more_ ? std::make_unique<More>(*more_) : nullptr;
    return same;
  }

  [[nodiscard]] bool has(List list) const {
    return list == strong ? more_ && more_->last_strong.cluster != 0 : last_[list].cluster != 0;
  }
  Stamp& last(List list) { return list == strong ? more().last_strong : last_[list]; }
  /// Whether some strong access could race with another.
  bool& has_narrow_scope() { return more().has_narrow_scope; }

  /// The latest stamp for which `holds(stamp)`, or null.
  template <class Predicate>
  const Stamp* find(List list, Predicate holds) {
    if (!has(list)) {
      return nullptr;
    }
    if (holds(last(list))) {
      return &last(list);
    }
    for (size_t i = more_ ? more_->earlier[list].size() : 0; i-- > 0;) {
      if (holds(more_->earlier[list][i])) {
        return &more_->earlier[list][i];
      }
    }
    return nullptr;
  }

  /// Drops those that are `needless(stamp)` whenever the list would have to grow.
  template <class Predicate>
  void add(List list, const Stamp& stamp, Predicate needless) {
    if (has(list) && !needless(last(list))) {
      std::vector<Stamp>& earlier = more().earlier[list];
      if (earlier.size() == earlier.capacity()) {
        std::erase_if(earlier, needless);
        earlier.reserve((2 * earlier.size()) + 2);
      }
      earlier.push_back(last(list));
    }
    last(list) = stamp;
  }

  /// Adds a strong stamp, which stands for all those that are `needless(stamp)`.
  template <class Predicate>
  void supersede(const Stamp& stamp, Predicate needless) {
    std::erase_if(more().earlier[strong], needless);
    add(strong, stamp, needless);
  }

  /// For a write that is ordered after all that is here.
  void overwrite(const Stamp& write) {
    const List latest = has(reads) ? reads : writes;
    last_ = {write, {}, last_[latest]};
    if (more_) {
      auto& earlier = more_->earlier;
      std::swap(earlier[before], earlier[latest]);
      if (has(strong)) {
        earlier[before].insert(earlier[before].end(), earlier[strong].begin(), earlier[strong].end());
        add(before, more_->last_strong, [](const Stamp&) { return false; });
      }
      earlier[writes].clear();
      earlier[reads].clear();
      earlier[strong].clear();
      more_->last_strong = {};
      more_->has_narrow_scope = false;
    }
  }

 private:
  struct More {
    std::array<std::vector<Stamp>, 4> earlier;
    Stamp last_strong{};
    bool has_narrow_scope = false;
  };

  More& more() { return more_ ? *more_ : *(more_ = std::make_unique<More>()); }

  std::array<Stamp, 3> last_{};
  std::unique_ptr<More> more_;
};

/// Cells for a buffer, made when they are first needed. A page starts with cells of 16 bytes, and splits them when a
/// narrower access comes.
class Shadow {
 public:
  /// Calls `visit(cell, offset, bytes)` for each cell of a range.
  template <class Visit>
  void for_each(size_t offset, size_t bytes, Visit visit) {
    const int shift = std::countr_zero(offset | bytes | widest_cell);
    for (const size_t end = offset + bytes; offset < end;) {
      Page& page = page_at(offset / page_bytes);
      if (shift < page.shift) [[unlikely]] {
        page.refine(shift);
      }
      const size_t width = size_t{1} << page.shift;
      visit(page.cells[(offset % page_bytes) >> page.shift], offset, width);
      offset += width;
    }
  }

 private:
  static constexpr size_t page_bytes = 256;
  static constexpr size_t widest_cell = 16;
  static constexpr size_t pages_per_table = 1024;

  struct Page {
    std::vector<Cell> cells;
    int shift = std::countr_zero(page_bytes);

    void refine(int finer) {
      std::vector<Cell> split(page_bytes >> finer);
      for (size_t i = 0; i < split.size() && !cells.empty(); ++i) {
        split[i] = cells[i >> (shift - finer)].copy();
      }
      cells = std::move(split);
      shift = finer;
    }
  };

  Page& page_at(size_t index) {
    if (index / pages_per_table >= tables_.size()) [[unlikely]] {
      tables_.resize((index / pages_per_table) + 1);
    }
    auto& table = tables_[index / pages_per_table];
    if (!table) [[unlikely]] {
      table = std::make_unique<std::array<Page, pages_per_table>>();
    }
    return (*table)[index % pages_per_table];
  }

  std::vector<std::unique_ptr<std::array<Page, pages_per_table>>> tables_;
};

}  // namespace tiletune::emulator
