#pragma once

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <optional>
#include <variant>
#include <vector>

#include "catalogue/operand.hpp"
#include "kernels/device_info.hpp"
#include "kernels/kernel.hpp"

namespace tiletune {

constexpr int workspace_buffer = -1;

/// A place in an operand, counted from its first element, or in the workspace.
struct Address {
  int buffer = workspace_buffer;  ///< An index into the problem's operands.
  int64_t bytes = 0;
};

/// How to encode a TMA descriptor once the address is known. Axes start with the contiguous one.
struct TensorMapRecipe {
  Address base;
  int element_bytes = 0;
  Extents extents;
  Extents stride_bytes;  ///< For all axes but the first.
  Extents box;
  int swizzle_bytes = 128;  ///< 16 means none.
  Extents steps;            ///< Optional: a box takes every so-manyth element, and has `box` of them all the same.

  [[nodiscard]] int64_t step(size_t axis) const { return steps.empty() ? 1 : steps[axis]; }
};

using Bytes = std::vector<uint8_t>;
using Argument = std::variant<Address, TensorMapRecipe, Bytes>;

template <class T>
Argument by_value(const T& value) {
  static_assert(std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>,
                "padding would make equal plans differ");
  Bytes bytes(sizeof(T));
  std::memcpy(bytes.data(), &value, sizeof(T));
  return bytes;
}

inline Argument null_pointer() { return by_value(uint64_t{0}); }

using Dim3 = std::array<int64_t, 3>;

constexpr Dim3 along_x(int64_t count) { return {count, 1, 1}; }

constexpr int64_t volume(const Dim3& size) { return size[0] * size[1] * size[2]; }

struct Launch {
  Kernel kernel;
  Dim3 cubes = along_x(1);
  Dim3 units = along_x(1);
  int64_t shared_bytes = 0;
  std::vector<Argument> arguments;
};

/// A call into one of the modules in kernels/vendor.
struct VendorCall {
  std::string module;
  int algorithm = 0;
};

/// Decides which of the reference's allowances applies.
enum class Arithmetic : uint8_t { fma, tensor_core, approximate };

/// All that a device needs to run one candidate on one problem.
struct Plan {
  std::vector<Launch> launches;
  std::optional<VendorCall> vendor;
  int64_t workspace_bytes = 0;
  Arithmetic arithmetic = Arithmetic::fma;

  /// A rough guess at the time, by which the default space is pruned. Plans without one are never pruned.
  std::optional<double> cycles;
  /// Multiply-adds or elements, padding included: what the plan costs on the emulator.
  double work = 0;
  /// Whether this problem has several tiles, ragged edges, and depth enough to take the pipeline round.
  bool thorough = false;

  /// A new part of the workspace, 256-byte aligned.
  Address reserve(int64_t bytes);
};

struct Refusal {
  std::string reason;
};

template <class... Arguments>
Refusal refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {fmt::format(format, std::forward<Arguments>(arguments)...)};
}

using Planned = std::variant<Plan, Refusal>;

/// The first of the device's limits that the plan breaks: units, grid, shared memory, or a rule for tensor maps.
std::optional<Refusal> broken_limit(const Plan& plan, const DeviceInfo& device);

}  // namespace tiletune
