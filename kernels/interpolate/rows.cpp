#include <bit>

#include "kernels/interpolate/planner.hpp"
#include "kernels/interpolate/strategies.hpp"

namespace tiletune::interpolate {
namespace {

constexpr int longest_unrolled_band = 8;
constexpr int most_shuffled_lines = 48;
constexpr int64_t blended_at_once = 256;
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

/// The widest line that so many contiguous elements fill.
int line_for(const Planner& planner, int64_t elements) {
  return static_cast<int>(std::bit_floor<u64>(std::min<int64_t>(elements, full_line(planner))));
}

/// How a kernel writes its rows.
struct Writing {
  int line;
  int run;  ///< The elements that it covers with lines at a time.
  Config config;
  int64_t scratch_bytes = 0;
};

Writing by_pixels(const Planner& planner) {
  const Job& job = planner.job;
  const int line = job.source.channel == 1 && job.target.channel == 1 ? line_for(planner, job.depth) : 1;
  return {.line = line,
          .run = job.depth,
          .config = Config().number("spread", 0).number("held", usual_band(planner, job.across))};
}

std::variant<Writing, Refusal> flattened(const Planner& planner) {
  const Job& job = planner.job;
  const int line = line_for(planner, job.elements.part(job.elements.count - 1).count);
  if (!planner.is_contiguous(planner.problem.target) || job.depth % line == 0) {
    return refuse("flattened lines are for contiguous rows whose pixels are not whole lines");
  }
  // A line may start at any channel.
  const int64_t columns = ceil_div(line - 1, job.depth) + 1;
  const int64_t spread = ceil_div((planner.advance(job.across, columns - 1) + 1) * job.depth, line);
  const int64_t held = job.column_room.reach;
  if (spread * held > most_shuffled_lines) {
    return refuse("the sources of a line lie too far apart to be shuffled");
  }
  const int64_t shuffles = ceil_div(job.elements.size, line) * (held + 3) * line;
  const int64_t overrun = (held * job.depth) + (spread * line);
  return Writing{.line = line,
                 .run = job.elements.size,
                 .config = Config().number("spread", spread).number("held", held),
                 .scratch_bytes = 4 * (shuffles + overrun)};
}

Planned finish(const Planner& planner, const Tiling& tiling, Writing writing, const char* function) {
  const bool streams = tiling["streams"] == 1;
  const Operand& target = planner.problem.target;
  const int line = writing.line;
  if (streams && (writing.run % line != 0 || planner.flattened_line(target, line) != line ||
                  !planner.is_contiguous(target) || line * size_of(target.dtype) < 16)) {
    return refuse("streaming stores need contiguous rows of whole, aligned lines");
  }
  writing.config.merge(planner.config())
      .number("line", line)
      .number("source_line", full_line(planner))
      .number("row_taps", usual_band(planner, planner.job.down))
      .flag("streams", streams);
  return planner.finish(writing.config.instance("interpolate/rows.cuh", function), writing.scratch_bytes);
}

Planned plan_pixels(Planner& planner, const Tiling& tiling) {
  planner.slice(planner.problem.channels);
  cut(planner, tiling);
  return finish(planner, tiling, by_pixels(planner), "interpolate::direct_rows");
}

Planned plan_blended(Planner& planner, const Tiling& tiling) {
  Job& job = planner.job;
  planner.slice(planner.problem.channels);
  if (!planner.is_contiguous(planner.problem.source)) {
    return refuse("needs contiguous rows in {}", planner.problem.source.name);
  }
  cut(planner, tiling);
  std::variant<Writing, Refusal> chosen = tiling["flattened"] == 1 ? flattened(planner) : by_pixels(planner);
  auto* writing = std::get_if<Writing>(&chosen);
  if (writing == nullptr) {
    return std::get<Refusal>(chosen);
  }
  const int64_t pitch = round_up(planner.sources_for(job.across, job.column_room.targets) * job.depth, 16);
  job.together = static_cast<int>(std::max<int64_t>(blended_at_once / pitch, 1));
  writing->scratch_bytes += 4 * pitch * job.together;
  return finish(planner, tiling, *writing, "interpolate::blended_rows");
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
                           return table({"kib", "waves"}, {{32, 4}, {128, 2}}) * each("streams", {0, 1}) *
                                  each("flattened", {0, 1});
                         },
                     .wide = [](const DeviceInfo& /*device*/) { return wide_cuts() * each("flattened", {0, 1}); }});
}

}  // namespace tiletune::interpolate
