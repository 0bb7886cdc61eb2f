#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/tile/space.cuh"

namespace tiletune::tile {

/// Cuts a space from the leaf outward: leaves that a plane's units share, planes, and then cubes.
/// An axis without a leaf is not cut, and each leaf walks it whole. The host takes the grid from the same value
/// that gives the kernel its loops.
template <int Rank>
class Partitioning {
 public:
  constexpr Partitioning() {
    for (int axis = 0; axis < Rank; ++axis) {
      shared_[axis] = 1;
      planes_[axis] = 1;
    }
  }

  [[nodiscard]] constexpr Partitioning leaf(int axis, int size) const {
    Partitioning result = *this;
    result.leaf_[axis] = size;
    return result;
  }

  /// How many leaves a plane's units take in turns. How many units there are is up to the launch.
  [[nodiscard]] constexpr Partitioning distributed(int axis, int leaves) const {
    Partitioning result = *this;
    result.shared_[axis] = leaves;
    return result;
  }

  [[nodiscard]] constexpr Partitioning planes(int axis, int count) const {
    Partitioning result = *this;
    result.planes_[axis] = count;
    return result;
  }

  [[nodiscard]] constexpr int planes_per_cube() const { return product(planes_); }

  [[nodiscard]] constexpr int cube_extent(int axis) const { return leaf_[axis] * shared_[axis] * planes_[axis]; }

  [[nodiscard]] constexpr Index cube_count(const Space<Rank>& space) const {
    Index count = 1;
    for (int axis = 0; axis < Rank; ++axis) {
      count *= leaf_[axis] == 0 ? 1 : ceil_div(space[axis], cube_extent(axis));
    }
    return count;
  }

  /// Among cubes, as among planes and leaves, the last axis runs fastest.
  [[nodiscard]] TILETUNE_DEVICE Point<Rank> cube_origin(const Space<Rank>& space, u32 cube) const {
    Point<Rank> origin{};
    TILETUNE_UNROLL
    for (int axis = Rank - 1; axis >= 0; --axis) {
      if (leaf_[axis] != 0) {
        const auto count = static_cast<u32>(ceil_div(space[axis], cube_extent(axis)));
        origin.at[axis] = Index{cube % count} * cube_extent(axis);
        cube /= count;
      }
    }
    return origin;
  }

  /// Calls `body(corner)` for each leaf of the running cube that starts inside the space.
  template <class Body>
  TILETUNE_DEVICE void for_each_leaf(const Space<Rank>& space, Body body) const {
    const Point<Rank> origin = cube_origin(space, arch::cube_index());
    const u32 width = arch::unit_count() / planes_per_cube();
    arch::units([&](u32 unit) {
      for (u32 turn = unit % width; turn < static_cast<u32>(product(shared_)); turn += width) {
        const Point<Rank> corner = leaf_corner(origin, unit / width, turn);
        bool inside = true;
        TILETUNE_UNROLL
        for (int axis = 0; axis < Rank; ++axis) {
          inside = inside && corner[axis] < space[axis];
        }
        if (inside) {
          body(corner);
        }
      }
    });
  }

 private:
  static constexpr int product(const int (&counts)[Rank]) {
    int result = 1;
    for (const int count : counts) {
      result *= count;
    }
    return result;
  }

  [[nodiscard]] TILETUNE_DEVICE Point<Rank> leaf_corner(Point<Rank> corner, u32 plane, u32 turn) const {
    TILETUNE_UNROLL
    for (int axis = Rank - 1; axis >= 0; --axis) {
      corner.at[axis] += Index{((plane % planes_[axis]) * shared_[axis]) + (turn % shared_[axis])} * leaf_[axis];
      plane /= planes_[axis];
      turn /= shared_[axis];
    }
    return corner;
  }

  int leaf_[Rank] = {};
  int shared_[Rank] = {};
  int planes_[Rank] = {};
};

}  // namespace tiletune::tile
