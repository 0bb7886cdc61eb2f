#include "tuner/emulator/tensor_map.hpp"

#include <algorithm>

namespace tiletune::emulator {
namespace {

using Position = std::array<int64_t, TensorMap::most_axes>;

int64_t extent(const TensorMap& map, int axis) { return int64_t{map.last_index[axis]} + 1; }

BoxRow row_at(const TensorMap& map, const Position& at) {
  const int64_t first = std::max<int64_t>(at[0], 0);
  const int64_t end = std::min(at[0] + map.box[0], extent(map, 0));
  BoxRow row{.address = map.base + (first * map.element_bytes()),
             .outside = (first - at[0]) * map.element_bytes(),
             .inside = std::max<int64_t>(end - first, 0) * map.element_bytes()};
  for (int axis = 1; axis < map.rank(); ++axis) {
    row.address += at[axis] * map.stride_bytes[axis - 1];
    row.inside = at[axis] >= 0 && at[axis] < extent(map, axis) ? row.inside : 0;
  }
  return row;
}

std::vector<BoxRow> tiled_rows(const TensorMap& map, const Position& start) {
  std::vector<BoxRow> rows;
  for (Position at = start;;) {
    rows.push_back(row_at(map, at));
    int axis = 1;
    for (; axis < map.rank() && (at[axis] += map.steps[axis]) >= start[axis] + map.box[axis]; ++axis) {
      at[axis] = start[axis];
    }
    if (axis == map.rank()) {
      return rows;
    }
  }
}

/// Pixel after pixel through the box's corners, and on into the next image.
std::vector<BoxRow> im2col_rows(const TensorMap& map, Position at, std::span<const uint16_t> offsets) {
  std::vector<BoxRow> rows;
  while (rows.size() < map.box[1]) {
    Position tap = at;
    for (size_t axis = 0; axis < offsets.size(); ++axis) {
      tap[axis + 1] += offsets[axis];
    }
    rows.push_back(row_at(map, tap));
    int axis = 1;
    for (; axis < map.last_axis && (at[axis] += map.steps[axis]) >= extent(map, axis) + map.upper_corner[axis - 1];
         ++axis) {
      at[axis] = map.lower_corner[axis - 1];
    }
    at[axis] += axis == map.last_axis ? 1 : 0;
  }
  return rows;
}

bool has_valid_sides(const TensorMap& map) {
  for (int axis = 0; axis < map.rank(); ++axis) {
    const bool has_side = map.is_im2col == 0 || axis < 2;
    const int longest = map.is_im2col != 0 && axis == 1 ? 1024 : 256;
    if (map.steps[axis] < 1 || map.steps[axis] > 8 || (has_side && (map.box[axis] < 1 || map.box[axis] > longest))) {
      return false;
    }
  }
  return true;
}

int64_t box_elements(const TensorMap& map) {
  int64_t elements = map.box[0];
  if (map.is_im2col != 0) {
    return elements * map.box[1];
  }
  for (int axis = 1; axis < map.rank(); ++axis) {
    elements *= (map.box[axis] + map.steps[axis] - 1) / map.steps[axis];
  }
  return elements;
}

}  // namespace

int TensorMap::element_bytes() const {
  constexpr std::array<int, elements> sizes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  return sizes.at(element);
}

std::optional<std::string> TensorMap::broken_rule() const {
  if (rank() > most_axes || (is_im2col != 0 && rank() < 3) || element >= elements || swizzle > 3 || interleave > 2) {
    return "its rank, its type or one of its modes does not exist";
  }
  if (base % 16 != 0 || std::any_of(stride_bytes.begin(), stride_bytes.begin() + last_axis,
                                    [](uint64_t stride) { return stride % 16 != 0 || stride >> 40 != 0; })) {
    return "its address and strides must be multiples of 16 bytes, and the strides below 2^40";
  }
  if (!has_valid_sides(*this)) {
    return "a box spans 1 to 256 elements a side, in steps of 1 to 8";
  }
  const uint32_t row_bytes = box[0] * element_bytes();
  if (interleave == 0 && (row_bytes % 16 != 0 || (swizzle != 0 && row_bytes > swizzle_bytes()))) {
    return "a box's rows must be multiples of 16 bytes, within the swizzle span";
  }
  if (box_elements(*this) * element_bytes() > 228 << 10) {
    return "its box is larger than shared memory";
  }
  if (fills_with_nan != 0 && element < f16) {
    return "only floating-point types can be filled with NaN";
  }
  return std::nullopt;
}

std::vector<BoxRow> rows_of_box(const TensorMap& map, std::span<const int32_t> start,
                                std::span<const uint16_t> offsets) {
  Position at{};
  std::ranges::copy(start, at.begin());
  return map.is_im2col != 0 ? im2col_rows(map, at, offsets) : tiled_rows(map, at);
}

}  // namespace tiletune::emulator
