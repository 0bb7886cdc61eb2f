#pragma once

#include <vector>

#include "kernels/plan.hpp"

namespace tiletune::measure {

enum class Ceiling : uint8_t { launches, bytes, fma_flops, tensor_flops };

/// A plan without operands whose time gives a ceiling: one call does `amount` of it.
struct Probe {
  Ceiling ceiling;
  double amount;
  Plan plan;
};

/// Where several probes measure one ceiling, the highest counts.
std::vector<Probe> ceiling_probes(const DeviceInfo& device);

/// A fixed load that runs in every race, and so shows how the machine itself has drifted.
Plan control_plan(const DeviceInfo& device);

/// Empties the last-level cache by reading its workspace. Writing would leave the next kernel to write the lines back.
Plan eviction_plan(const DeviceInfo& device);

}  // namespace tiletune::measure
