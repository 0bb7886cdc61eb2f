#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace tiletune::emulator {

constexpr int warp_size = 32;
constexpr int warpgroup_size = 4;  ///< In warps.

using LaneMask = uint32_t;
constexpr LaneMask all_lanes = 0xFFFFFFFF;

template <class T>
using PerLane = std::array<T, warp_size>;

constexpr LaneMask lane_bit(int lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask lanes, int lane) { return (lanes & lane_bit(lane)) != 0; }
constexpr int first_lane(LaneMask lanes) { return std::countr_zero(lanes); }

/// A loop over this vectorises, where one over shifts does not.
constexpr PerLane<LaneMask> lane_bits = [] {
  PerLane<LaneMask> bits{};
  for (int lane = 0; lane < warp_size; ++lane) {
    bits[lane] = lane_bit(lane);
  }
  return bits;
}();

/// `for (const int lane : Lanes{mask})`
struct Lanes {
  LaneMask rest;

  [[nodiscard]] Lanes begin() const { return *this; }
  [[nodiscard]] static Lanes end() { return {0}; }
  int operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const Lanes&) const = default;
};

/// Those of `lanes` for which `holds(lane)`.
template <class Predicate>
LaneMask lanes_where(LaneMask lanes, Predicate holds) {
  LaneMask found = 0;
  for (const int lane : Lanes{lanes}) {
    found |= holds(lane) ? lane_bit(lane) : 0;
  }
  return found;
}

/// Calls `visit(key, lanes)` for each set of lanes that agree on `key_of(lane)`.
template <class KeyOf, class Visit>
void for_each_class(LaneMask lanes, KeyOf key_of, Visit visit) {
  while (lanes != 0) {
    const auto key = key_of(first_lane(lanes));
    const LaneMask same = lanes_where(lanes, [&](int lane) { return key_of(lane) == key; });
    lanes &= ~same;
    visit(key, same);
  }
}

}  // namespace tiletune::emulator
