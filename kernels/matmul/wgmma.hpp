#pragma once

#include "kernels/matmul/planner.hpp"
#include "kernels/matmul/wgmma_layout.cuh"

namespace tiletune::matmul {

/// The wgmma cube for a tiling, apart from where its tiles come from and go to.
struct WgmmaEngine {
  TileShape tile;
  WgmmaLayout layout;
  int residents;
  Config config;

  [[nodiscard]] Launch launch(const Kernel& kernel, int64_t tiles, const DeviceInfo& device,
                              std::vector<Argument> arguments) const {
    return {.kernel = kernel,
            .cubes = along_x(std::min<int64_t>(tiles, device.persistent_cubes(residents))),
            .units = along_x(layout.units()),
            .shared_bytes = layout.shared_bytes(),
            .arguments = std::move(arguments)};
  }
};

/// Reads rows, columns, groups, stages and residents.
std::variant<WgmmaEngine, Refusal> wgmma_engine(const Tiling& tiling, DType input, DType output,
                                                const DeviceInfo& device);

}  // namespace tiletune::matmul
