#include "kernels/matmul/wgmma.hpp"

#include "kernels/matmul/strategies.hpp"

namespace tiletune::matmul {
namespace {

constexpr int most_sums_per_unit = 128;
// Each resident cube also takes 1 KiB for the system.
constexpr int reserved_shared_bytes = 1024;

Tilings tiles(const std::vector<std::vector<int>>& rows) {
  return table({"rows", "columns", "groups", "stages", "residents"}, rows);
}

Tilings defaults(const DeviceInfo& /*device*/) {
  const Tilings large = tiles({{128, 256, 2, 4, 1},  //
                               {128, 256, 2, 3, 1},
                               {256, 128, 2, 4, 1},
                               {128, 192, 2, 4, 1},
                               {128, 128, 2, 6, 1},
                               {128, 128, 2, 3, 1},
                               {128, 128, 1, 3, 2},
                               {64, 256, 1, 2, 2}});
  const Tilings small = tiles({{64, 256, 1, 5, 1},  //
                               {128, 64, 2, 8, 1},
                               {64, 128, 1, 8, 1},
                               {64, 128, 1, 4, 2},
                               {64, 64, 1, 6, 2}});
  return ((large + small) * each("band", {4, 8, 16}) * each("split_waves", {0})) +
         ((small + tiles({{128, 128, 2, 6, 1}, {128, 256, 2, 4, 1}})) * each("band", {8}) * each("split_waves", {1}));
}

Tilings wide(const DeviceInfo& /*device*/) {
  return each("rows", {64, 128, 256}) * each("columns", {64, 128, 192, 256}) * each("groups", {1, 2}) *
         each("stages", {2, 3, 4, 5, 6, 8}) * each("residents", {1, 2}) *
         table({"band", "split_waves"}, {{2, 0}, {8, 0}, {32, 0}, {8, 1}, {8, 2}});
}

/// A map over [matrix, outer, inner], whose boxes are 128 bytes wide. `lined` has its lines along its columns.
TensorMapRecipe map_of(const Matrix& lined, int64_t matrices, int64_t matrix_stride, int box_rows) {
  const int element = size_of(lined.dtype);
  // The stride of an axis of extent one is never used, but must look valid.
  const int64_t row_bytes = lined.rows > 1 ? lined.strides.row * element : round_up(lined.columns * element, 16);
  const bool several = matrices > 1 && matrix_stride != 0;
  return {.base = lined.address,
          .element_bytes = element,
          .extents = {lined.columns, lined.rows, several ? matrices : 1},
          .stride_bytes = {row_bytes, several ? matrix_stride * element : row_bytes * lined.rows},
          .box = {panel_row_bytes / element, box_rows, 1},
          .swizzle_bytes = panel_row_bytes};
}

/// TMA takes aligned rows that do not overlap.
bool suits_tma(const Planner& planner, const Matrix& factor, Along along) {
  const Matrix lined = along == Along::columns ? factor : factor.transposed();
  return planner.has_lines(factor, along, factor.line()) && (lined.rows == 1 || lined.strides.row >= lined.columns);
}

Planned plan(Planner& planner, const Tiling& tiling, const DeviceInfo& device) {
  auto made = wgmma_engine(tiling, planner.a.dtype, tiling["split_waves"] > 0 ? DType::f32 : planner.c.dtype, device);
  if (const auto* refusal = std::get_if<Refusal>(&made)) {
    return *refusal;
  }
  const auto& engine = std::get<WgmmaEngine>(made);
  const TileShape& tile = engine.tile;
  if (const auto refusal = planner.split(tile, tiling["split_waves"] * engine.residents)) {
    return *refusal;
  }
  const Shape split_shape = planner.shape();
  const int64_t tiles = tile_count(split_shape, tile.rows, tile.columns);
  if (tiles > INT32_MAX) {
    return refuse("has more than 2^31 tiles");
  }

  Config config = planner.config(planner.c.line()).merge(engine.config);
  const auto prepare = [&](Matrix& factor, const std::string& name, int span) {
    // wgmma transposes 16-bit factors only.
    const Along along = size_of(factor.dtype) == 2 ? planner.major(factor) : Along::columns;
    if (!suits_tma(planner, factor, along)) {
      planner.repack(factor, along);
    }
    config.flag(name + "_depth_major", along == Along::columns);
    return along == Along::columns ? map_of(factor, planner.batch, factor.strides.batch, span)
                                   : map_of(factor.transposed(), planner.batch, factor.strides.batch, panel_rows);
  };
  const TensorMapRecipe map_a = prepare(planner.a, "a", tile.rows);
  const TensorMapRecipe map_b = prepare(planner.b, "b", tile.columns);
  // TMA stores only rows of whole lines here, so that nothing rests on how it clips within one.
  const bool tma_store = suits_tma(planner, planner.c, Along::columns) && planner.n() % planner.c.line() == 0;
  const TensorMapRecipe map_c =
      tma_store ? map_of(planner.c, planner.batch * split_shape.splits,
                         split_shape.splits > 1 ? split_shape.c_split : planner.c.strides.batch, panel_rows)
                : map_a;
  planner.use_tensor_cores();
  return planner.finish(
      tile, engine.launch(config.flag("tma_store", tma_store).instance("matmul/wgmma.cuh", "matmul::wgmma"), tiles,
                          device, {by_value(tiling["band"]), map_a, map_b, map_c}));
}

}  // namespace

std::variant<WgmmaEngine, Refusal> wgmma_engine(const Tiling& tiling, DType input, DType output,
                                                const DeviceInfo& device) {
  if (input == DType::f32) {
    return refuse("tensor cores would round f32 to TF32");
  }
  const int residents = tiling["residents"];
  WgmmaLayout layout{
      .rows = tiling["rows"], .columns = tiling["columns"], .stages = tiling["stages"], .groups = tiling["groups"]};
  if (layout.rows % (layout.groups * panel_rows) != 0 || layout.groups * residents > 2 ||
      layout.rows * layout.columns > layout.groups * group_size * most_sums_per_unit) {
    return refuse("the sums do not fit the consumers' registers");
  }
  // Outgoing panels get the shared memory that the stages leave, up to a whole tile.
  const int64_t budget = ((device.shared_bytes_per_cube + reserved_shared_bytes) / residents) - reserved_shared_bytes;
  layout.slots = layout.rows * layout.columns * size_of(output) / (layout.groups * panel_bytes);
  while (layout.slots > 0 && layout.shared_bytes() > budget) {
    --layout.slots;
  }
  if (layout.slots == 0) {
    return refuse("the stages leave no shared memory for the output");
  }
  return WgmmaEngine{.tile = {.rows = layout.rows,
                              .columns = layout.columns,
                              .depth = panel_row_bytes / size_of(input),
                              .stages = layout.stages,
                              .multiply_adds_per_cycle = cost::wgmma_per_cycle * 2 / size_of(input)},
                     .layout = layout,
                     .residents = residents,
                     .config = Config()
                                   .tunables(tiling, {"rows", "columns", "groups", "stages", "residents"})
                                   .number("slots", layout.slots)
                                   .number("units", layout.units())};
}

Strategy wgmma_strategy() {
  return {.name = "matmul.wgmma",
          .op = "matmul",
          .summary = "persistent and warp-specialised, with TMA and wgmma",
          .runs_on = only_hopper,
          .defaults = defaults,
          .wide = wide,
          .plan = with_planner(plan)};
}

}  // namespace tiletune::matmul
