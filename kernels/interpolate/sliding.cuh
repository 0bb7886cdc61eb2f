#pragma once

#include "kernels/interpolate/gather.cuh"

// Separable passes, with a window of `Config::taps` rows of x that slides down in each unit's registers.
namespace tiletune::interpolate {

template <class Row, int Taps>
TILETUNE_DEVICE void slide(Row (&window)[Taps], const Row& entering) {
  TILETUNE_UNROLL
  for (int tap = 0; tap + 1 < Taps; ++tap) {
    window[tap] = window[tap + 1];
  }
  window[Taps - 1] = entering;
}

/// Each row of x is filtered across once, as it enters the window, and serves all the rows of y that it reaches.
template <class Config>
TILETUNE_KERNEL(256, 2)
sliding(const typename Config::Source* x, typename Config::Target* y, const __grid_constant__ Job job) {
  const Tile tile = job.tile<Config>();
  const TileBands<Config> bands(job, tile.rows, tile.columns);
  const Seat<Config> seat(job, tile);
  if (!seat.has_line) {
    return;
  }
  const Gather<Config> gather(x + job.offset<Config>(job.source, seat.image), job.source.row, job.across.inputs,
                              bands.columns, seat.element);
  y += job.offset<Config>(job.target, seat.image, seat.element) + (tile.rows.first * job.target.row);

  tile::Line<float, Config::line> window[Config::taps] = {};
  int next = 0;
  TILETUNE_NO_UNROLL
  for (int row = tile.rows.first; row < tile.rows.end(); ++row, y += job.target.row) {
    const Band band = bands.rows[row];
    TILETUNE_NO_UNROLL
    for (next = greatest(next, band.first); next < band.first + Config::taps; ++next) {
      slide(window, gather.filter(least(next, job.down.inputs - 1)));
    }
    tile::Line<float, Config::line> sum{};
    TILETUNE_UNROLL
    for (int tap = 0; tap < Config::taps; ++tap) {
      if (tap == 0 || tap < band.count) {
        add_weighted(sum, band.weights[tap], window[tap]);
      }
    }
    tile::store_line(y, sum);
  }
}

/// The lines that one unit takes of each flattened row of y, of which its team takes `elements`.
template <class Config>
class Strip {
 public:
  static constexpr int width = Config::source_line;
  using Source = typename Config::Source;

  struct Loaded {
    tile::Packed<Source, width> at[Config::lines];
  };
  struct Sums {
    tile::Line<float, width> at[Config::lines];
  };

  TILETUNE_DEVICE Strip(const Source* y, const Job& job, const Seat<Config>& seat, Span elements)
      : own_(seat.member * width), step_(job.team * width), count_(seat.has_image ? elements.count : 0) {
    TILETUNE_UNROLL
    for (int line = 0; line < Config::lines; ++line) {
      starts_[line] = y + job.offset<Config>(job.source, seat.image, elements.first + place(line));
    }
  }

  [[nodiscard]] TILETUNE_DEVICE Loaded load_if(bool wanted, Index row_offset) const {
    Loaded loaded;
    TILETUNE_UNROLL
    for (int line = 0; line < Config::lines; ++line) {
      loaded.at[line] =
          arch::load_words_if<sizeof(Source) * width>(wanted && place(line) < count_, starts_[line] + row_offset);
    }
    return loaded;
  }

  /// Adds a row of y to the rows of x that it was made from.
  static TILETUNE_DEVICE void spread(const Loaded& loaded, const Band& band, Sums (&window)[Config::taps]) {
    TILETUNE_UNROLL
    for (int i = 0; i < Config::taps * Config::lines; ++i) {
      const int tap = i / Config::lines;
      const int line = i % Config::lines;
      if (tap == 0 || tap < band.count) {
        add_weighted(window[tap].at[line], band.weights[tap], tile::unpack<Source, width>(loaded.at[line]));
      }
    }
  }

  TILETUNE_DEVICE void store(float* row, const Sums& sums) const {
    TILETUNE_UNROLL
    for (int line = 0; line < Config::lines; ++line) {
      if (place(line) < count_) {
        tile::store_line(row + place(line), sums.at[line]);
      }
    }
  }

 private:
  [[nodiscard]] TILETUNE_DEVICE int place(int line) const { return own_ + (line * step_); }

  int own_;
  int step_;
  int count_;
  const Source* starts_[Config::lines];
};

/// The same in reverse. Each row of y is read once, in whole lines whatever the channels, and added to the window. A
/// row that leaves the window is complete, and is filtered across by way of shared memory.
template <class Config>
TILETUNE_KERNEL(256, 2)
sliding_gradient(const typename Config::Source* y, typename Config::Target* x, const __grid_constant__ Job job) {
  const Tile tile = job.tile<Config>();
  const Span y_rows = job.down.outputs_of<Config::taps>(tile.rows);
  const TileBands<Config, false> bands(job, y_rows, tile.columns);
  const Seat<Config> seat(job, tile);
  const Span y_columns = Gather<Config, true>::reads(bands.columns, job.across.outputs);
  const int left = y_columns.first * Config::depth / Config::source_line * Config::source_line;
  const Strip<Config> strip(y, job, seat, {left, (y_columns.end() * Config::depth) - left});
  x += job.offset<Config>(job.target, seat.image, seat.element);

  // Two rows take turns, so that one barrier for each is enough.
  const int pitch = job.team * Config::lines * Config::source_line;
  float* const staged = reinterpret_cast<float*>(arch::shared_memory() + job.band_bytes()) + (2 * seat.layer * pitch);
  const Gather<Config, true> gather(staged - left, pitch, job.across.outputs, bands.columns, seat.element);
  typename Strip<Config>::Sums window[Config::taps] = {};
  int top = tile.rows.first - (Config::taps - 1);
  const auto slide_to = [&](int row) {
    TILETUNE_NO_UNROLL
    for (; top < row; ++top) {
      if (top >= tile.rows.first) {
        strip.store(staged + ((top & 1) * pitch), window[0]);
        arch::sync_cube();
        if (seat.has_line) {
          tile::store_line(x + (top * job.target.row), gather.filter(top & 1));
        }
      }
      slide(window, {});
    }
  };

  TILETUNE_NO_UNROLL
  for (int first = y_rows.first; first < y_rows.end(); first += Config::together) {
    typename Strip<Config>::Loaded loaded[Config::together];
    TILETUNE_UNROLL
    for (int i = 0; i < Config::together; ++i) {
      loaded[i] = strip.load_if(first + i < y_rows.end(), (first + i) * job.source.row);
    }
    TILETUNE_UNROLL
    for (int i = 0; i < Config::together; ++i) {
      if (first + i < y_rows.end()) {
        const Band band = bands.rows[first + i];
        slide_to(band.first);
        Strip<Config>::spread(loaded[i], band, window);
      }
    }
  }
  slide_to(tile.rows.end());
}

}  // namespace tiletune::interpolate
