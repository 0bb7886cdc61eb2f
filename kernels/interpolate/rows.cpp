#include <bit>

#include "kernels/interpolate/planner.hpp"
#include "kernels/interpolate/strategies.hpp"

namespace tiletune::interpolate {
namespace {

constexpr int longest_unrolled_band = 8;
constexpr int most_shuffled_lines = 48;
// Each cube works out its bands anew, which is not worth it for less.
constexpr int64_t fewest_cube_elements = 1 << 14;

int full_line(const Planner& planner) { return planner.device.vector_bytes / 4; }

/// The length of band for which loops are unrolled.
int64_t usual_band(const Planner& planner, const Axis& axis) {
  return planner.problem.is_gradient ? std::min<int64_t>(planner.sources_for(axis, 1), longest_unrolled_band)
                                     : planner.problem.taps();
}

/// Tiles of whole pixels, with rows of about `kib` KiB in f32, and `waves` of them for each thread.
void cut(Planner& planner, const Tiling& tiling) {
  const Job& job = planner.job;
  const int64_t columns = planner.problem.target.shape[2];
  const int64_t widest = int64_t{std::max(job.across.inputs, job.across.outputs)} * job.depth;
  const int64_t across = ceil_div(widest, int64_t{256} * tiling["kib"]);
  const int64_t elements = round_up(ceil_div(columns, across), job.depth % 16 == 0 ? 1 : 16) * job.depth;
  const int64_t wanted = ceil_div(int64_t{tiling["waves"]} * planner.device.multiprocessors, across);
  const int64_t rows = std::max(ceil_div(int64_t{job.images.extent} * job.rows.extent, wanted),
                                std::min<int64_t>(ceil_div(fewest_cube_elements, widest), 32));
  planner.cut(ceil_div(rows, job.rows.extent), std::min<int64_t>(rows, 1024), elements);
}

/// Completes the plan of a kernel that writes lines of this width.
Planned finish(const Planner& planner, const Tiling& tiling, int line, Config config, const char* function,
               int64_t scratch_bytes) {
  const bool streams = tiling["streams"] == 1;
  const Operand& target = planner.problem.target;
  const bool whole_lines = planner.job.elements.size % line == 0 && planner.flattened_line(target, line) == line;
  if (streams && (!whole_lines || !planner.is_contiguous(target) || line * size_of(target.dtype) < 16)) {
    return refuse("streaming stores need rows of whole, aligned lines");
  }
  config.merge(planner.config())
      .number("line", line)
      .number("row_taps", usual_band(planner, planner.job.down))
      .flag("streams", streams);
  return planner.finish(config.instance("interpolate/rows.cuh", function), scratch_bytes);
}

Planned finish_by_pixels(const Planner& planner, const Tiling& tiling, Config config, const char* function,
                         int64_t scratch_bytes) {
  const Job& job = planner.job;
  const bool has_lines = job.source.channel == 1 && job.target.channel == 1;
  const int line = has_lines ? std::min(static_cast<int>(std::bit_floor<u32>(job.depth)), full_line(planner)) : 1;
  if (tiling["streams"] == 1 && job.depth % line != 0) {
    return refuse("streaming stores need pixels of whole lines");
  }
  config.number("held", usual_band(planner, job.across)).flag("one_line", job.depth == line);
  return finish(planner, tiling, line, config, function, scratch_bytes);
}

Planned plan_pixels(Planner& planner, const Tiling& tiling) {
  planner.slice(planner.problem.channels);
  cut(planner, tiling);
  return finish_by_pixels(planner, tiling, Config(), "interpolate::direct_rows", 0);
}

Planned plan_blended(Planner& planner, const Tiling& tiling) {
  const Job& job = planner.job;
  planner.slice(planner.problem.channels);
  if (!planner.is_contiguous(planner.problem.source)) {
    return refuse("needs contiguous rows in {}", planner.problem.source.name);
  }
  cut(planner, tiling);
  const int line = full_line(planner);
  const int64_t blend_bytes = 4 * round_up(planner.sources_for(job.across, job.column_room.targets) * job.depth, 16);
  Config config = Config().number("source_line", line);
  if (tiling["flattened"] == 0) {
    return finish_by_pixels(planner, tiling, config.number("spread", 0), "interpolate::blended_rows", blend_bytes);
  }
  if (!planner.is_contiguous(planner.problem.target) || job.depth % line == 0) {
    return refuse("flattened lines are for contiguous rows whose pixels are not whole lines");
  }
  const int64_t spread = ceil_div((planner.advance(job.across, planner.columns_in(line) - 1) + 1) * job.depth, line);
  const int64_t held = job.column_room.reach;
  if (spread * held > most_shuffled_lines) {
    return refuse("the sources of a line lie too far apart to be shuffled");
  }
  const int64_t shuffle_bytes = ceil_div(job.elements.size, line) * (held + 3) * line * 4;
  const int64_t overrun_bytes = 4 * ((held * job.depth) + (spread * line));
  return finish(planner, tiling, line, config.number("spread", spread).number("held", held),
                "interpolate::blended_rows", blend_bytes + shuffle_bytes + overrun_bytes);
}

Tilings wide_cuts() { return each("kib", {4, 16, 64, 256}) * each("waves", {1, 4, 16}) * each("streams", {0, 1}); }

}  // namespace

Strategy pixels_strategy() {
  return planned_by(plan_pixels, {.name = "interpolate.pixels",
                                  .summary = "each line of channels gathers its window",
                                  .runs_on = only_cpu,
                                  .defaults =
                                      [](const DeviceInfo& /*device*/) {
                                        return table({"kib", "waves"}, {{256, 4}}) * each("streams", {0, 1});
                                      },
                                  .wide = [](const DeviceInfo& /*device*/) { return wide_cuts(); }});
}

Strategy blended_strategy() {
  return planned_by(plan_blended,
                    {.name = "interpolate.blended",
                     .summary = "rows are blended in the cache, and then filtered along channels or flattened",
                     .runs_on = only_cpu,
                     .defaults =
                         [](const DeviceInfo& /*device*/) {
                           return table({"kib", "waves"}, {{16, 4}, {128, 4}}) * each("streams", {0, 1}) *
                                  each("flattened", {0, 1});
                         },
                     .wide = [](const DeviceInfo& /*device*/) { return wide_cuts() * each("flattened", {0, 1}); }});
}

}  // namespace tiletune::interpolate
