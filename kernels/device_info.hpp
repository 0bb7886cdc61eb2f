#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace tiletune {

enum class DeviceKind : uint8_t { cuda, cpu, emulator };

constexpr std::array<std::string_view, 3> device_kind_names{"cuda", "cpu", "emulator"};

constexpr std::string_view name_of(DeviceKind kind) { return device_kind_names.at(static_cast<size_t>(kind)); }

/// All that a strategy may know of a device. The device itself need not be present.
struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  std::string id;     ///< As `--device` takes it: "cuda:0".
  std::string model;  ///< "NVIDIA H100 80GB HBM3"
  std::string driver;
  int ordinal = 0;
  int architecture = 0;     ///< 90 for sm_90, and 0 on the CPU.
  int multiprocessors = 1;  ///< On the CPU, threads.
  int64_t shared_bytes_per_cube = 0;
  int64_t cache_bytes = 0;  ///< The last level.
  int64_t memory_bytes = 0;
  int vector_bytes = 16;
  int vector_registers = 0;  ///< On the CPU.
  /// For checking: so few that even a small problem gives each of them several turns.
  bool few_persistent_cubes = false;

  /// Whether the device runs the GPU's kernels, really or emulated.
  [[nodiscard]] bool is_gpu() const { return kind != DeviceKind::cpu; }

  /// The grid of a kernel whose cubes stay and take tiles in turns.
  [[nodiscard]] int persistent_cubes(int per_multiprocessor) const {
    return few_persistent_cubes ? 3 : multiprocessors * per_multiprocessor;
  }
};

inline bool any_device(const DeviceInfo& /*device*/) { return true; }
inline bool any_gpu(const DeviceInfo& device) { return device.is_gpu(); }
inline bool only_cpu(const DeviceInfo& device) { return device.kind == DeviceKind::cpu; }
/// The data-centre Blackwells, on which mma.sync reaches only a fraction of the tensor cores' rate.
inline bool has_tcgen05(const DeviceInfo& device) { return device.architecture >= 100 && device.architecture < 120; }
inline bool only_hopper(const DeviceInfo& device) { return device.architecture == 90; }

}  // namespace tiletune
