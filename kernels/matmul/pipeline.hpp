#pragma once

#include "kernels/matmul/planner.hpp"

namespace tiletune::matmul {

/// What a kernel on the cp.async pipeline needs from the host.
struct PipelineSetup {
  Config config;
  int64_t shared_bytes = 0;
};

/// Repacks the factors that cp.async cannot read, and lays out the stages. Call it after any split.
PipelineSetup set_up_pipeline(Planner& planner, const TileShape& tile, int units, int output_line);

}  // namespace tiletune::matmul
