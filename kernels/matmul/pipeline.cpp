#include "kernels/matmul/pipeline.hpp"

#include "kernels/matmul/stage.cuh"

namespace tiletune::matmul {
namespace {

// A 4-byte copy costs as much as a 16-byte one. Past this many readers, aligning a factor first is cheaper.
constexpr int64_t most_readers_of_single_elements = 16;

}  // namespace

PipelineSetup set_up_pipeline(Planner& planner, const TileShape& tile, int units, int output_line) {
  PipelineSetup setup{.config = planner.config(output_line)};
  setup.config.number("rows", tile.rows)
      .number("columns", tile.columns)
      .number("depth", tile.depth)
      .number("stages", tile.stages)
      .number("units", units);

  const auto stage = [&](Matrix& factor, const std::string& name, int span, int64_t readers) {
    const Along along = planner.major(factor);
    const int element = size_of(factor.dtype);
    if (!planner.has_lines(factor, along, factor.line()) &&
        (element == 2 || readers > most_readers_of_single_elements)) {
      planner.repack(factor, along);
    }
    const StageLayout layout{
        .span = span, .depth = tile.depth, .element_bytes = element, .depth_major = along == Along::columns};
    setup.config.flag(name + "_depth_major", layout.depth_major)
        .number(name + "_line", planner.has_lines(factor, along, factor.line()) ? factor.line() : 1);
    setup.shared_bytes += int64_t{tile.stages} * layout.elements() * element;
  };
  stage(planner.a, "a", tile.rows, ceil_div(planner.n(), tile.columns));
  stage(planner.b, "b", tile.columns, ceil_div(planner.m(), tile.rows));
  return setup;
}

}  // namespace tiletune::matmul
