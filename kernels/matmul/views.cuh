#pragma once

#include "kernels/matmul/shape.cuh"
#include "kernels/tile/projection.cuh"

// The operands of a matmul on the tile layer.
namespace tiletune::matmul {

enum Axis : unsigned char { Batch, Split, M, N, K };

using Point = tile::Point<5>;

template <bool Lines>
using StrideOf = tile::Extent<Lines ? 1 : tile::dynamic>;

/// An axis whose edges are the caller's concern.
template <int Along, class Stride>
constexpr auto unbounded(Stride stride) {
  return tile::dimension<tile::Boundary::none>(tile::axis<Along>(), 0, stride);
}

/// a with `Outer` = M, or b with `Outer` = N. Only `Edge` = zero masks the depth too.
template <int Outer, bool OuterLines, bool DepthLines, tile::Boundary Edge = tile::Boundary::zero, class T>
TILETUNE_DEVICE auto factor_view(const T* data, const Strides& strides, int extent, int k) {
  constexpr tile::Boundary depth_edge = Edge == tile::Boundary::zero ? Edge : tile::Boundary::none;
  return tile::project(data, unbounded<Batch>(tile::Extent(strides.batch)),
                       tile::dimension<Edge>(tile::axis<Outer>(), extent, StrideOf<OuterLines>(strides.row)),
                       tile::dimension<depth_edge>(tile::axis<K>(), k, StrideOf<DepthLines>(strides.column)));
}

/// Finishes sums: adds the bias, rounds, and writes what lies inside c.
template <class Config>
struct Epilogue {
  [[nodiscard]] TILETUNE_DEVICE auto view() const {
    return tile::project(c, unbounded<Batch>(tile::Extent(shape.c.batch)),
                         unbounded<Split>(tile::Extent(shape.c_split)),
                         tile::dimension(tile::axis<M>(), shape.m, tile::Extent(shape.c.row)),
                         tile::dimension(tile::axis<N>(), shape.n, StrideOf<Config::c_lines>(shape.c.column)));
  }

  [[nodiscard]] TILETUNE_DEVICE bool has_lines(const Point& first, const Point& last) const {
    return Config::c_lines && view().holds(first, last);
  }

  template <bool Masked = true, int Width>
  [[nodiscard]] TILETUNE_DEVICE tile::Line<float, Width> biased(const Point& at,
                                                                const tile::Line<float, Width>& sums) const {
    if constexpr (Config::bias) {
      const auto values =
          tile::project(bias, tile::dimension(tile::axis<M>(), shape.m, tile::Extent(shape.bias.row)),
                        tile::dimension(tile::axis<N>(), shape.n, StrideOf<Config::bias_lines>(shape.bias.column)));
      return sums + values.template load<N, Width, Masked>(at);
    } else {
      return sums;
    }
  }

  template <bool Masked = true, int Width>
  TILETUNE_DEVICE void write(const Point& at, const tile::Line<float, Width>& sums) const {
    if constexpr (Masked) {
      view().template store<N>(at, biased(at, sums));
    } else {
      tile::store_line(view().address(at), biased<false>(at, sums));
    }
  }

  const typename Config::Input* bias;
  typename Config::Output* c;
  const Shape& shape;
};

constexpr Point corner_of(const Work& work) {
  return {work.batch, work.split, work.row, work.column, work.depth_begin};
}

}  // namespace tiletune::matmul
