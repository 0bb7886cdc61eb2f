#pragma once

#include "kernels/tile/line_io.cuh"
#include "kernels/tile/shuffle.cuh"

// Copies between any strides and types on the CPU, in whole lines or small transposed squares where it can.
namespace tiletune::conv {

/// An axis of a copy, with its stride on each side.
struct Run {
  int extent = 1;
  Index from = 0;
  Index to = 0;
};

struct Runs {
  static constexpr int rank = 5;

  /// The same copy backwards.
  [[nodiscard]] Runs reversed() const {
    Runs result;
    for (int i = 0; i < rank; ++i) {
      result.at[i] = {at[i].extent, at[i].to, at[i].from};
    }
    return result;
  }

  /// The same copy in the order in which it is written, with axes that follow on from each other taken as one.
  [[nodiscard, gnu::noinline]] Runs simplified() const {
    Runs result;
    int count = 0;
    TILETUNE_NO_UNROLL
    for (const Run& run : at) {
      if (run.extent > 1) {
        int place = count++;
        for (; place > 0 && result.at[place - 1].to > run.to; --place) {
          result.at[place] = result.at[place - 1];
        }
        result.at[place] = run;
      }
    }
    TILETUNE_NO_UNROLL
    for (int i = count - 1; i > 0; --i) {
      Run& inner = result.at[i - 1];
      if (result.at[i].from == inner.extent * inner.from && result.at[i].to == inner.extent * inner.to) {
        inner.extent *= result.at[i].extent;
        result.remove(i);
      }
    }
    return result;
  }

  Run remove(int index) {
    const Run removed = at[index];
    TILETUNE_NO_UNROLL
    for (int i = index; i < rank; ++i) {
      at[i] = i + 1 < rank ? at[i + 1] : Run{};
    }
    return removed;
  }

  Run at[rank];
};

/// Calls `visit(from, to)` at the corner of each tile of a matrix. A ragged last tile steps back.
template <int Outer, int Inner, class From, class To, class Visit>
void for_each_tile(const From* from, To* to, Run outer, Run inner, Visit visit) {
  TILETUNE_NO_UNROLL
  for (int first = 0; first < outer.extent; first += Outer) {
    const int row = least(first, outer.extent - Outer);
    const auto visit_at = [&](Index column) {
      visit(from + (row * outer.from) + (column * inner.from), to + (row * outer.to) + (column * inner.to));
    };
    TILETUNE_NO_UNROLL
    for (Index column = 0; column < inner.extent - Inner; column += Inner) {
      visit_at(column);
    }
    visit_at(inner.extent - Inner);
  }
}

template <int Side, class From, class To>
void copy_squares(const From* from, To* to, Run along, Run across) {
  const auto copy = [&](const From* in, To* out) {
    tile::Line<float, Side> lines[Side];
    TILETUNE_UNROLL
    for (int i = 0; i < Side; ++i) {
      lines[i] = tile::load_line<Side>(in + (i * along.from));
    }
    tile::transpose(lines);
    TILETUNE_UNROLL
    for (int i = 0; i < Side; ++i) {
      tile::store_line(out + (i * across.to), lines[i]);
    }
  };
  const bool is_narrow = across.extent < 16;
  for_each_tile<Side, Side>(from, to, is_narrow ? across : along, is_narrow ? along : across, copy);
}

template <int Width, class From, class To>
void copy_rows(const From* from, To* to, Run outer, Run inner) {
  for_each_tile<1, Width>(from, to, outer, inner,
                          [](const From* in, To* out) { tile::store_line(out, tile::load_line<Width>(in)); });
}

/// `along` is the axis that is written fastest.
template <int Width, class From, class To>
void copy_matrix(const From* from, To* to, Run along, Run across) {
  const bool writes_lines = along.to == 1 && along.extent >= 4;
  if (writes_lines && along.from == 1 && along.extent >= Width) {
    copy_rows<Width>(from, to, across, {along.extent, 1, 1});
  } else if (writes_lines && along.from == 1) {
    copy_rows<4>(from, to, across, {along.extent, 1, 1});
  } else if (writes_lines && across.from == 1 && least(along.extent, across.extent) >= Width) {
    copy_squares<Width>(from, to, along, across);
  } else if (writes_lines && across.from == 1 && across.extent >= 4) {
    copy_squares<4>(from, to, along, across);
  } else {
    const bool is_short = along.extent < least(across.extent, 8);
    copy_rows<1>(from, to, is_short ? along : across, is_short ? across : along);
  }
}

/// No extent may be zero.
template <int Width, class From, class To>
[[gnu::noinline, gnu::flatten]] void copy_box(const From* from, To* to, const Runs& all) {
  Runs runs = all.simplified();
  const Run along = runs.remove(0);
  int contiguous = 0;
  TILETUNE_NO_UNROLL
  for (int i = 1; i < Runs::rank - 1; ++i) {
    contiguous = runs.at[i].from == 1 ? i : contiguous;
  }
  const Run across = runs.remove(contiguous);
  const Run& inner = runs.at[0];
  const Run& middle = runs.at[1];
  const Run& outer = runs.at[2];
  for (int k = 0; k < outer.extent; ++k) {
    for (int j = 0; j < middle.extent; ++j) {
      for (int i = 0; i < inner.extent; ++i) {
        copy_matrix<Width>(from + (i * inner.from) + (j * middle.from) + (k * outer.from),
                           to + (i * inner.to) + (j * middle.to) + (k * outer.to), along, across);
      }
    }
  }
}

}  // namespace tiletune::conv
