#pragma once

#include "kernels/interpolate/gather.cuh"

namespace tiletune::interpolate {

/// Each line of the target gathers its whole window, and leaves all reuse to the caches. To have many loads in flight,
/// a unit takes `Config::together` rows at once, and `Config::row_taps` taps of each.
template <class Config>
TILETUNE_KERNEL(256, 2)
direct(const typename Config::Source* source, typename Config::Target* target, const __grid_constant__ Job job) {
  const Tile tile = job.tile();
  const TileBands<Config> bands(job, tile.rows, tile.columns);
  const Seat<Config> seat(job, tile);
  if (!seat.has_line) {
    return;
  }
  const Gather<Config> gather(bands.columns, seat.element, job.depth, job.source);
  source += job.offset(job.source, seat.image);
  target += job.offset(job.target, seat.image, seat.element);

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
                     gather.filter_if(inside, source + ((band.first + tap) * job.source.row)));
      }
    }
    TILETUNE_UNROLL
    for (int row = 0; row < Config::together; ++row) {
      if (top + row < tile.rows.end()) {
        tile::store_line(target + ((top + row) * job.target.row), sums[row]);
      }
    }
  }
}

}  // namespace tiletune::interpolate
