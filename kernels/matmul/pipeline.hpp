#pragma once

#include "kernels/matmul/planner.hpp"

namespace tiletune::matmul {

/// A kernel on the cp.async pipeline, apart from where its tiles come from and go to.
struct Engine {
  std::string name;  ///< "mma" or "staged".
  TileShape tile;
  int element_bytes = 0;
  int units = 0;
  int output_line = 0;  ///< The width of the lines that it writes.
  Arithmetic arithmetic = Arithmetic::fma;
  Config config;
  int64_t stage_bytes = 0;
  int64_t scratch_bytes = 0;  ///< What it needs once the stages are free.

  /// Lays out the stages of the factor "a" or "b".
  void stage(const std::string& factor, bool depth_major);
  [[nodiscard]] int64_t shared_bytes() const { return std::max(stage_bytes * tile.stages, scratch_bytes); }
};

/// What an engine must know beside its tiling.
struct EngineUse {
  DType input;
  DType output;
  bool b_depth_major;
  int loader_registers = 0;  ///< Beyond those of a plain matmul's loaders.
};

using MakeEngine = std::variant<Engine, Refusal> (*)(const Tiling&, const EngineUse&);

std::variant<Engine, Refusal> mma_engine(const Tiling& tiling, const EngineUse& use);
std::variant<Engine, Refusal> staged_engine(const Tiling& tiling, const EngineUse& use);

/// A plain matmul on an engine. Factors that cp.async cannot read are repacked first.
Planned plan_on_engine(Planner& planner, const Tiling& tiling, MakeEngine make);

}  // namespace tiletune::matmul
