#pragma once

#include "kernels/arch/streaming.cuh"
#include "kernels/interpolate/job.cuh"
#include "kernels/tile/line_io.cuh"

// The CPU takes a tile a whole row at a time, so that memory streams.
namespace tiletune::interpolate {

template <int Width>
using Floats = tile::Line<float, Width>;

/// Covers `count` elements with calls of `body.operator()<Width>(first)`. The last line may overlap the one before.
template <int Width, class Body>
inline void for_each_line(int count, Body body) {
  if (count >= Width) {
    for (int first = 0; first < count; first += Width) {
      body.template operator()<Width>(least(first, count - Width));
    }
  } else if constexpr (Width > 1) {
    for_each_line<greatest(Width / 4, 1)>(count, body);
  }
}

/// The sum of `term(source)` over a band, unrolled if it has the `Usual` length.
template <int Usual, class Term>
inline auto weighted_sum(const Band& band, Term term) {
  decltype(term(0)) sum{};
  const auto add = [&](int tap) {
    sum = tile::multiply_add(sum.splat(band.weights[tap]), term(band.first + tap), sum);
  };
  if (band.count == Usual) [[likely]] {
    TILETUNE_UNROLL
    for (int tap = 0; tap < Usual; ++tap) {
      add(tap);
    }
  } else {
    TILETUNE_NO_UNROLL
    for (int tap = 0; tap < band.count; ++tap) {
      add(tap);
    }
  }
  return sum;
}

template <class Config, int Width>
inline void write_line(typename Config::Target* to, const Floats<Width>& line) {
  if constexpr (Config::streams) {
    arch::stream_words(to, tile::pack<typename Config::Target>(line));
  } else {
    tile::store_line(to, line);
  }
}

/// Writes a row a pixel at a time, in lines along the channels. `load(column, channel)` reads the
/// source, filtered down its rows.
template <class Config, class Columns, class Load>
inline void write_pixels(typename Config::Target* row, const Job& job, const Columns& columns, Load load) {
  const int depth = Config::one_line ? Config::line : job.depth;
  const Index channel_stride = Config::line > 1 ? 1 : job.target.channel;
  for (int column = columns.targets().first; column < columns.targets().end(); ++column) {
    const Band band = columns[column];
    auto* pixel = row + (column * job.target.column);
    for (int first = 0; first < depth; first += Config::line) {
      const int channel = least(first, depth - Config::line);
      write_line<Config>(pixel + (channel * channel_stride),
                         weighted_sum<Config::held>(band, [&](int source) { return load(source, channel); }));
    }
  }
}

/// Filters one line of a flattened row across the columns, whatever pixels its lanes belong to. Each tap loads the
/// `Config::spread` lines in which all lanes' sources lie, and shuffles them into place.
template <class Config>
class Shuffle {
 public:
  static constexpr int width = Config::line;

  /// Lanes past `elements` repeat the last one.
  template <class Columns>
  void prepare(const Columns& columns, Span elements, int depth) {
    int column = elements.first / depth;
    int channel = elements.first % depth;
    start_ = columns[column].first * depth;
    TILETUNE_NO_UNROLL
    for (int lane = 0; lane < width; ++lane) {
      const Band band = columns[column];
      places_[lane] = (band.first * depth) + channel - start_;
      counts_[lane] = band.count;
      for (int tap = 0; tap < Config::held; ++tap) {
        weights_[tap][lane] = tap < band.count ? band.weights[tap] : 0;
      }
      if (lane + 1 < elements.count && ++channel == depth) {
        channel = 0;
        ++column;
      }
    }
  }

  /// Reads a little past the row's end, but uses nothing from there.
  Floats<width> filter(const float* row, int depth) const {
    Vector sum{};
    TILETUNE_UNROLL
    for (int tap = 0; tap < Config::held; ++tap) {
      const auto line = [&](int i) { return tile::load_line<width>(row + start_ + (tap * depth) + (i * width)).at; };
      Vector terms{};
      TILETUNE_UNROLL
      for (int i = 0; i < Config::spread; i += 2) {
        const Vector found = i + 1 < Config::spread ? __builtin_shuffle(line(i), line(i + 1), places_)
                                                    : __builtin_shuffle(line(i), places_);
        terms = i == 0 ? found : (places_ >= i * width ? found : terms);
      }
      sum = counts_ > tap ? sum + (weights_[tap] * terms) : sum;
    }
    return {sum};
  }

 private:
  using Vector = typename Lanes<float, width>::Type;

  typename Lanes<int, width>::Type places_;
  typename Lanes<int, width>::Type counts_;
  Vector weights_[Config::held];
  int start_;
};

template <class Config>
inline void write_flattened(typename Config::Target* to, int count, const Shuffle<Config>* shuffles, const float* row,
                            int depth) {
  for (; count >= Config::line; count -= Config::line, to += Config::line) {
    write_line<Config>(to, shuffles++->filter(row, depth));
  }
  if (!Config::streams && count > 0) {
    float last[Config::line];
    tile::store_line(last, shuffles->filter(row, depth));
    for_each_line<Config::line / 2>(
        count, [&]<int Width>(int first) { tile::store_line(to + first, tile::load_line<Width>(last + first)); });
  }
}

/// Calls `body(source image, target row, band of rows)` for each row of the tile.
template <class Config, class Rows, class Body>
inline void for_each_row(const typename Config::Source* source, typename Config::Target* target, const Job& job,
                         const Tile& tile, const Rows& rows, Body body) {
  for (int image = tile.images.first; image < tile.images.end(); ++image) {
    const auto* from = source + job.offset(job.source, image);
    auto* to = target + job.offset(job.target, image);
    for (int row = tile.rows.first; row < tile.rows.end(); ++row) {
      body(from, to + (row * job.target.row), rows[row]);
    }
  }
  if constexpr (Config::streams) {
    arch::finish_streaming();
  }
}

/// Each line of the target gathers its whole window.
template <class Config>
TILETUNE_KERNEL(1, 1)
direct_rows(const typename Config::Source* source, typename Config::Target* target, const Job job) {
  const Tile tile = job.tile();
  const TileBands<Config> bands(job, tile.rows, tile.columns);
  const Index channel_stride = Config::line > 1 ? 1 : job.source.channel;
  for_each_row<Config>(source, target, job, tile, bands.rows, [&](const auto* image, auto* row, const Band& band) {
    write_pixels<Config>(row, job, bands.columns, [&](int column, int channel) {
      const auto* first = image + (column * job.source.column) + (channel * channel_stride);
      return weighted_sum<Config::row_taps>(
          band, [&](int source_row) { return tile::load_line<Config::line>(first + (source_row * job.source.row)); });
    });
  });
}

/// Separable passes. The source's rows, which must be contiguous, are blended into one that stays in the cache.
template <class Config>
TILETUNE_KERNEL(1, 1)
blended_rows(const typename Config::Source* source, typename Config::Target* target, const Job job) {
  const Tile tile = job.tile();
  const TileBands<Config> bands(job, tile.rows, tile.columns);
  const Span sources = bands.columns.sources();
  const int left = sources.first * job.depth;
  auto* const blend = reinterpret_cast<float*>(arch::shared_memory() + job.band_bytes());
  const auto blend_rows = [&](const auto* image, const Band& band) {
    for_each_line<Config::source_line>(sources.count * job.depth, [&]<int Width>(int first) {
      tile::store_line(blend + first, weighted_sum<Config::row_taps>(band, [&](int row) {
                         return tile::load_line<Width>(image + (row * job.source.row) + left + first);
                       }));
    });
  };
  if constexpr (Config::spread == 0) {
    for_each_row<Config>(source, target, job, tile, bands.rows, [&](const auto* image, auto* row, const Band& band) {
      blend_rows(image, band);
      write_pixels<Config>(row, job, bands.columns, [&](int column, int channel) {
        return tile::load_line<Config::line>(blend + ((column * job.depth) - left) + channel);
      });
    });
  } else {
    auto* const shuffles = reinterpret_cast<Shuffle<Config>*>(blend + round_up(sources.count * job.depth, 16));
    for (int first = 0; first < tile.elements.count; first += Config::line) {
      shuffles[first / Config::line].prepare(bands.columns, {tile.elements.first + first, tile.elements.count - first},
                                             job.depth);
    }
    for_each_row<Config>(source, target, job, tile, bands.rows, [&](const auto* image, auto* row, const Band& band) {
      blend_rows(image, band);
      write_flattened<Config>(row + tile.elements.first, tile.elements.count, shuffles, blend - left, job.depth);
    });
  }
}

}  // namespace tiletune::interpolate
