#include "kernels/matmul/pipeline.hpp"

#include "kernels/matmul/stage.cuh"

namespace tiletune::matmul {
namespace {

// A 4-byte copy costs as much as a 16-byte one. Past this many readers, aligning a factor first is cheaper.
constexpr int64_t most_readers_of_single_elements = 16;

}  // namespace

void Engine::stage(const std::string& factor, bool depth_major) {
  const StageLayout layout{.span = factor == "a" ? tile.rows : tile.columns,
                           .depth = tile.depth,
                           .element_bytes = element_bytes,
                           .depth_major = depth_major};
  stage_bytes += int64_t{layout.elements()} * element_bytes;
  config.flag(factor + "_depth_major", depth_major);
  if (factor == "a") {
    config.number("rows", tile.rows)
        .number("columns", tile.columns)
        .number("depth", tile.depth)
        .number("stages", tile.stages)
        .number("units", units);
  }
}

Planned plan_on_engine(Planner& planner, const Tiling& tiling, MakeEngine make) {
  const bool splits = tiling["split_waves"] > 0;
  auto made = make(tiling, {.input = planner.a.dtype,
                            .output = splits ? DType::f32 : planner.c.dtype,
                            .b_depth_major = planner.major(planner.b) == Along::columns});
  if (const auto* refusal = std::get_if<Refusal>(&made)) {
    return *refusal;
  }
  auto& engine = std::get<Engine>(made);
  const TileShape& tile = engine.tile;
  if (const auto refusal = planner.split(tile, tiling["split_waves"])) {
    return *refusal;
  }
  const auto stage = [&](Matrix& factor, const std::string& name, int64_t readers) {
    const Along along = planner.major(factor);
    if (!planner.has_lines(factor, along, factor.line()) &&
        (engine.element_bytes == 2 || readers > most_readers_of_single_elements)) {
      planner.repack(factor, along);
    }
    engine.stage(name, along == Along::columns);
    engine.config.number(name + "_line", planner.has_lines(factor, along, factor.line()) ? factor.line() : 1);
  };
  stage(planner.a, "a", ceil_div(planner.n(), tile.columns));
  stage(planner.b, "b", ceil_div(planner.m(), tile.rows));

  const Config config = planner.config(engine.output_line).merge(engine.config);
  Plan plan =
      planner.finish(tile, {.kernel = config.instance("matmul/" + engine.name + ".cuh", "matmul::" + engine.name),
                            .cubes = along_x(tile_count(planner.shape(), tile.rows, tile.columns)),
                            .units = along_x(engine.units),
                            .shared_bytes = engine.shared_bytes()});
  plan.arithmetic = engine.arithmetic;
  return plan;
}

}  // namespace tiletune::matmul
