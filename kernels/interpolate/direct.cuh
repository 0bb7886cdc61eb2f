#pragma once

#include "kernels/interpolate/gather.cuh"

namespace tiletune::interpolate {

template <class Config>
TILETUNE_DEVICE auto exact_line(const Gather<Config>& gather, const Band& rows) {
  tile::Line<float, Config::line> sum{};
  TILETUNE_NO_UNROLL
  for (int tap = 0; tap < rows.count; ++tap) {
    add_weighted(sum, rows.weights[tap], gather.filter_exactly(rows.first + tap));
  }
  return sum;
}

/// Each line of the target gathers its whole window, and leaves all reuse to the caches. To have many loads in flight,
/// a unit takes `Config::together` rows at once, and `Config::row_taps` taps of each.
template <class Config>
TILETUNE_KERNEL(256, 2)
direct(const typename Config::Source* source, typename Config::Target* target, const __grid_constant__ Job job) {
  const Tile tile = job.tile<Config>();
  const TileBands<Config> bands(job, tile.rows, tile.columns);
  const Seat<Config> seat(job, tile);
  if (!seat.has_line) {
    return;
  }
  const Gather<Config> gather(source + job.offset<Config>(job.source, seat.image), job.source.row,
                              Config::gradient ? job.across.outputs : job.across.inputs, bands.columns, seat.element);
  target += job.offset<Config>(job.target, seat.image, seat.element);

  TILETUNE_NO_UNROLL
  for (int top = tile.rows.first; top < tile.rows.end(); top += Config::together) {
    tile::Line<float, Config::line> sums[Config::together] = {};
    TILETUNE_NO_UNROLL
    for (int start = 0; start < (Config::gradient ? job.row_room.reach : Config::taps); start += Config::row_taps) {
      TILETUNE_UNROLL
      for (int i = 0; i < Config::together * Config::row_taps; ++i) {
        const int row = i / Config::row_taps;
        const int tap = start + (i % Config::row_taps);
        const Band band = bands.rows[least(top + row, tile.rows.end() - 1)];
        const bool inside = tap < band.count;
        add_weighted(sums[row], Config::taps == 1 ? 1 : (inside ? band.weights[tap] : 0),
                     gather.filter_quickly(inside ? band.first + tap : 0, inside));
      }
    }
    TILETUNE_UNROLL
    for (int row = 0; row < Config::together; ++row) {
      if (top + row < tile.rows.end()) {
        tile::store_line(target + ((top + row) * job.target.row),
                         gather.doubts(sums[row]) ? exact_line(gather, bands.rows[top + row]) : sums[row]);
      }
    }
  }
}

}  // namespace tiletune::interpolate
