#pragma once

#include "kernels/tile/line_io.cuh"
#include "kernels/tile/space.cuh"

// A projection gives each physical axis of an operand as an affine function of the logical axes:
//
//   project(image, dimension(axis<Row>(stride) + axis<Tap>(), height, row_stride, -padding), ...)
namespace tiletune::tile {

/// A logical axis times a scale that is not negative.
template <int Axis, class Scale>
struct Term {
  /// How far a step along `axis` moves, or `dynamic`.
  static constexpr Index slope(int axis) { return axis == Axis ? Scale::known : 0; }

  template <int Rank>
  constexpr Index operator()(const Point<Rank>& point) const {
    return point[Axis] * scale.value();
  }

  Scale scale;
};

template <class Left, class Right>
struct Sum {
  static constexpr Index slope(int axis) { return Left::slope(axis) != 0 ? Left::slope(axis) : Right::slope(axis); }

  template <int Rank>
  constexpr Index operator()(const Point<Rank>& point) const {
    return left(point) + right(point);
  }

  Left left;
  Right right;
};

template <int Axis, class Scale = Extent<1>>
constexpr Term<Axis, Scale> axis(Scale scale = {}) {
  return {scale};
}

template <class Left, int Axis, class Scale>
constexpr Sum<Left, Term<Axis, Scale>> operator+(Left left, Term<Axis, Scale> right) {
  return {left, right};
}

/// What lies outside a physical axis: nothing that is ever asked for, zeros, or copies of the edge.
enum class Boundary : unsigned char { none, zero, clamp };

template <Boundary Edge, class Affine, class Stride>
struct Dimension {
  static constexpr bool uses(int axis) { return Affine::slope(axis) != 0; }

  static constexpr bool keeps_lines_along(int axis) {
    return !uses(axis) || (Affine::slope(axis) == 1 && Stride::known == 1 && Edge != Boundary::clamp);
  }

  template <int Rank>
  [[nodiscard]] constexpr Index offset(const Point<Rank>& point) const {
    const Index coordinate = affine(point) + shift;
    return (Edge == Boundary::clamp ? least(greatest(coordinate, 0), extent - 1) : coordinate) * stride.value();
  }

  template <int Rank>
  [[nodiscard]] constexpr bool holds(const Point<Rank>& point) const {
    return Edge != Boundary::zero || static_cast<u64>(affine(point) + shift) < static_cast<u64>(extent);
  }

  Affine affine;
  Index extent;
  Stride stride;
  Index shift;
};

/// A stride of `Extent<1>` promises whole lines: on a GPU, that they are aligned too.
template <Boundary Edge = Boundary::zero, class Affine, class Stride>
constexpr Dimension<Edge, Affine, Stride> dimension(Affine affine, Index extent, Stride stride, Index shift = 0) {
  return {affine, extent, stride, shift};
}

/// An operand seen through a projection.
template <class T, class... Dimensions>
struct View : Dimensions... {
  static constexpr bool uses(int axis) { return (Dimensions::uses(axis) || ...); }

  static constexpr bool has_lines_along(int axis) { return uses(axis) && (Dimensions::keeps_lines_along(axis) && ...); }

  template <int Rank>
  [[nodiscard]] TILETUNE_DEVICE T* address(const Point<Rank>& point) const {
    return data + (Dimensions::offset(point) + ...);
  }

  template <int Rank>
  [[nodiscard]] TILETUNE_DEVICE bool holds(const Point<Rank>& point) const {
    return (Dimensions::holds(point) && ...);
  }

  /// Scales are not negative, so a box is inside if its two extreme corners are.
  template <int Rank>
  [[nodiscard]] TILETUNE_DEVICE bool holds(const Point<Rank>& first, const Point<Rank>& last) const {
    return holds(first) && holds(last);
  }

  /// The line that starts at `point` and runs along `Axis`. Without `Masked`, it must lie inside.
  template <int Axis, int Width, bool Masked, int Rank>
  [[nodiscard]] TILETUNE_DEVICE Line<float, Width> load(const Point<Rank>& point) const {
    if constexpr (Width == 1) {
      return Masked ? load_line_if<1>(holds(point), address(point)) : load_line<1>(address(point));
    } else if constexpr (!uses(Axis)) {
      return Line<float, Width>::splat(load<Axis, 1, Masked>(point).at[0]);
    } else {
      if constexpr (has_lines_along(Axis)) {
        if (!Masked || holds(point, point.moved(Axis, Width - 1))) {
          return load_line<Width>(address(point));
        }
      }
      return gather<Axis, Width, Masked>(point);
    }
  }

  /// Writes the part of the line that lies inside.
  template <int Axis, int Width, int Rank>
  TILETUNE_DEVICE void store(const Point<Rank>& point, const Line<float, Width>& line) const {
    if (has_lines_along(Axis) && holds(point, point.moved(Axis, Width - 1))) {
      store_line(address(point), line);
      return;
    }
    TILETUNE_UNROLL_ON_GPU
    for (int lane = 0; lane < Width; ++lane) {
      if (holds(point.moved(Axis, lane))) {
        store_line<T, 1>(address(point.moved(Axis, lane)), {line.at[lane]});
      }
    }
  }

  T* data;

 private:
  template <int Axis, int Width, bool Masked, int Rank>
  [[nodiscard]] TILETUNE_DEVICE Line<float, Width> gather(const Point<Rank>& point) const {
    Line<float, Width> line{};
    if constexpr (Masked) {
      TILETUNE_UNROLL_ON_GPU
      for (int lane = 0; lane < Width; ++lane) {
        line.at[lane] = load<Axis, 1, true>(point.moved(Axis, lane)).at[0];
      }
    } else {
      TILETUNE_UNROLL
      for (int lane = 0; lane < Width; ++lane) {
        line.at[lane] = load<Axis, 1, false>(point.moved(Axis, lane)).at[0];
      }
    }
    return line;
  }
};

template <class T, class... Dimensions>
TILETUNE_DEVICE View<T, Dimensions...> project(T* data, Dimensions... dimensions) {
  return {dimensions..., data};
}

}  // namespace tiletune::tile
