#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/reduce/job.cuh"
#include "kernels/tile/line_io.cuh"
#include "kernels/tile/shuffle.cuh"

namespace tiletune::reduce {

/// One element from each of `Config::line` neighbouring rows, of which `present` exist. On a GPU such lines are
/// contiguous and whole. The CPU also gathers them.
template <class Config>
TILETUNE_DEVICE tile::Line<float, Config::line> load_across(const typename Config::Input* first, Index stride,
                                                            Index present) {
  if constexpr (simd && Config::line > 1) {
    if (stride == 1 && present >= Config::line) {
      return tile::load_line<Config::line>(first);
    }
    tile::Line<float, Config::line> line{};
    if (present > 0) {
      TILETUNE_UNROLL
      for (int lane = 0; lane < Config::line; ++lane) {
        line.at[lane] = widen(first[least(lane, present - 1) * stride]);
      }
    }
    return line;
  } else {
    return tile::load_line_if<Config::line>(present > 0, first);
  }
}

/// Gives each unit a line of neighbouring rows: `body(place of the first, how many exist from there on)`.
template <class Config, class Body>
TILETUNE_DEVICE void for_each_line_of_rows(const Job& job, Body body) {
  arch::units([&](int unit) {
    const Index lines = ceil_div(job.extents[0], Config::line);
    const Index index = (Index{arch::cube_index()} * arch::unit_count()) + unit;
    const Index column = index % lines * Config::line;
    const Index row = (index / lines * job.extents[0]) + column;
    if (row < job.rows) {
      body(job.place_of<Config::rank>(row), job.extents[0] - column);
    }
  });
}

/// The CPU reads contiguous rows along their length, a square at a time. The last may overlap the one before.
template <int Width, class T, class Take>
inline void walk_squares(const T* first, Index row_stride, Index length, Take take) {
  for (Index position = 0; position < length; position += Width) {
    const Index start = least(position, length - Width);
    tile::Line<float, Width> square[Width];
    TILETUNE_UNROLL
    for (int row = 0; row < Width; ++row) {
      square[row] = tile::load_line<Width>(first + (row * row_stride) + start);
    }
    tile::transpose(square);
    TILETUNE_UNROLL
    for (int i = 0; i < Width; ++i) {
      if (start + i >= position) {
        take(square[i], static_cast<u32>(start + i));
      }
    }
  }
}

/// Calls `take(elements, position)` for each step along a line of rows, with `Config::loads` steps in flight.
template <class Config, class Take>
TILETUNE_DEVICE void walk_across(const typename Config::Input* first, const Job& job, Index present, Take take) {
  if constexpr (simd) {
    if (job.along.x == 1 && least(present, job.length) >= Config::line) {
      walk_squares<Config::line>(first, job.strides[0].x, job.length, take);
      return;
    }
  }
  const auto take_round = [&]<int Loads>(Index start) {
    tile::Line<float, Config::line> elements[Loads];
    TILETUNE_UNROLL
    for (int i = 0; i < Loads; ++i) {
      elements[i] = load_across<Config>(first + ((start + i) * job.along.x), job.strides[0].x, present);
    }
    TILETUNE_UNROLL
    for (int i = 0; i < Loads; ++i) {
      take(elements[i], static_cast<u32>(start + i));
    }
  };
  Index start = 0;
  for (; Config::loads > 1 && start + Config::loads <= job.length; start += Config::loads) {
    take_round.template operator()<Config::loads>(start);
  }
  for (; start < job.length; ++start) {
    take_round.template operator()<1>(start);
  }
}

}  // namespace tiletune::reduce
