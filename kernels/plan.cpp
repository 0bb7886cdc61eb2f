#include "kernels/plan.hpp"

#include <algorithm>

#include "kernels/arch/target.cuh"

namespace tiletune {
namespace {

constexpr int64_t most_units = 1024;
constexpr Dim3 largest_cube{1024, 1024, 64};
constexpr Dim3 largest_grid{INT32_MAX, 65535, 65535};

std::optional<Refusal> broken_limit(const TensorMapRecipe& map) {
  const auto any = [](const Extents& values, auto breaks) { return std::ranges::any_of(values, breaks); };
  if (map.extents.size() > 5 || any(map.extents, [](int64_t extent) { return extent > (int64_t{1} << 32); })) {
    return refuse("a tensor map has 5 axes at most, of up to 2^32 elements");
  }
  if (any(map.stride_bytes, [](int64_t stride) { return stride % 16 != 0 || stride >= (int64_t{1} << 40); })) {
    return refuse("a tensor map's strides are multiples of 16 bytes, below 2^40");
  }
  for (size_t axis = 0; axis < map.box.size(); ++axis) {
    if (map.step(axis) > (axis == 0 ? 1 : 8) || map.box[axis] * map.step(axis) > 256) {
      return refuse("a box spans up to 256 elements a side, in steps of up to 8");
    }
  }
  const int64_t row_bytes = map.box.front() * map.element_bytes;
  if (row_bytes % 16 != 0 || (map.swizzle_bytes > 16 && row_bytes > map.swizzle_bytes)) {
    return refuse("a box's rows are multiples of 16 bytes, within the swizzle span");
  }
  return std::nullopt;
}

std::optional<Refusal> broken_limit(const Launch& launch, const DeviceInfo& device) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (launch.cubes[axis] < 1 || launch.cubes[axis] > largest_grid[axis]) {
      return refuse("needs a grid of {} along {}, where the limits are 1 and {}", launch.cubes[axis], "xyz"[axis],
                    largest_grid[axis]);
    }
    if (launch.units[axis] < 1 || launch.units[axis] > largest_cube[axis]) {
      return refuse("needs a block of {} along {}, where the limits are 1 and {}", launch.units[axis], "xyz"[axis],
                    largest_cube[axis]);
    }
  }
  if (volume(launch.units) > most_units) {
    return refuse("needs {} units a cube, where the limit is {}", volume(launch.units), most_units);
  }
  if (launch.shared_bytes > device.shared_bytes_per_cube) {
    return refuse("needs {} KiB of shared memory, where the limit is {}", ceil_div(launch.shared_bytes, 1024),
                  device.shared_bytes_per_cube / 1024);
  }
  for (const Argument& argument : launch.arguments) {
    const auto* map = std::get_if<TensorMapRecipe>(&argument);
    if (std::optional<Refusal> refusal = map != nullptr ? broken_limit(*map) : std::nullopt) {
      return refusal;
    }
  }
  return std::nullopt;
}

}  // namespace

Address Plan::reserve(int64_t bytes) {
  const Address start{.buffer = workspace_buffer, .bytes = round_up(workspace_bytes, 256)};
  workspace_bytes = start.bytes + bytes;
  return start;
}

std::optional<Refusal> broken_limit(const Plan& plan, const DeviceInfo& device) {
  for (const Launch& launch : plan.launches) {
    if (std::optional<Refusal> refusal = broken_limit(launch, device)) {
      return refusal;
    }
  }
  return std::nullopt;
}

}  // namespace tiletune
