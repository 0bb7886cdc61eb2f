#pragma once

#include <cmath>

#include "kernels/device_info.hpp"

// Rough figures for one multiprocessor or core, in cycles. They only rank candidates.
namespace tiletune::cost {

constexpr double launch = 3000;
constexpr double memory_bytes_per_cycle = 14;
constexpr double cache_bytes_per_cycle = 40;
// Multiply-adds in 16-bit types. TF32 has half as many.
constexpr double mma_per_cycle = 1250;
constexpr double wgmma_per_cycle = 2048;

inline double fma_per_cycle(const DeviceInfo& device) { return device.is_gpu() ? 128 : device.vector_bytes / 2.0; }

/// A launch that keeps each multiprocessor busy this long, and moves these bytes. The two overlap, though never
/// perfectly.
inline double of_launch(double busy, double bytes, const DeviceInfo& device) {
  return launch + std::hypot(busy, bytes / (memory_bytes_per_cycle * device.multiprocessors));
}

}  // namespace tiletune::cost
