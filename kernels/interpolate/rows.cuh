#pragma once

#include "kernels/interpolate/job.cuh"
#include "kernels/tile/line_io.cuh"
#include "kernels/tile/lookahead.cuh"

// The CPU takes a tile a whole row at a time, so that memory streams.
namespace tiletune::interpolate {

/// Covers `count` elements, at least one line of them, with `body(first)`. The last line may overlap the one before.
template <int Width, class Body>
inline void for_each_line(int count, Body body) {
  const Index last = count - Width;
  Index first = 0;
  do {
    body(least(first, last));
    first += Width;
  } while (first < count);
}

/// Calls `body(weigh)`, where `weigh(term)` is the weighted sum of `term(tap)` over the band. For a band of the `Usual`
/// length, it is unrolled and has its weights in registers.
template <int Usual, int Width, class Body>
inline void with_weights(const Band& band, Body body) {
  using Values = tile::Line<float, Width>;
  if (band.count != Usual) [[unlikely]] {
    body([&](auto term) {
      Values sum{};
      TILETUNE_NO_UNROLL
      for (int tap = 0; tap < band.count; ++tap) {
        sum = tile::multiply_add(Values::splat(band.weights[tap]), term(tap), sum);
      }
      return sum;
    });
    return;
  }
  float weights[Usual];
  TILETUNE_UNROLL
  for (int tap = 0; tap < Usual; ++tap) {
    weights[tap] = band.weights[tap];
  }
  body([&](auto term) {
    Values sum{};
    TILETUNE_UNROLL
    for (int tap = 0; tap < Usual; ++tap) {
      sum = tile::multiply_add(Values::splat(weights[tap]), term(tap), sum);
    }
    return sum;
  });
}

template <class Config, int Width>
inline void write_line(typename Config::Target* to, const tile::Line<float, Width>& line) {
  if constexpr (Config::streams) {
    arch::stream_words(to, tile::pack<typename Config::Target>(line));
  } else {
    tile::store_line(to, line);
  }
}

/// Prefetches those source rows of the band after `row` that are new, so that reading overlaps with writing.
template <class T, class Rows>
inline Lookahead rows_after(int row, const Rows& bands, const T* image, Index row_stride, int elements, int steps) {
  const Band next = bands[least(row + 1, bands.targets().end() - 1)];
  const int unread = greatest(next.first, bands[row].end());
  return {image + (unread * row_stride), row_stride, next.end() - unread, elements, steps};
}

/// Writes rows a pixel at a time, in lines along the channels.
template <class Config>
class PixelWriter {
 public:
  using Columns = Bands<Config::taps, Config::gradient>;

  PixelWriter(const Job& job, const Columns& columns)
      : columns_(columns), column_stride_(job.target.column), channel_stride_(job.target.channel) {}

  [[nodiscard]] int steps() const { return columns_.targets().count; }

  /// `load(column, channel)` reads the source, filtered down its rows.
  template <class Load>
  void write_from(typename Config::Target* row, Load load, Lookahead& lookahead) const {
    const Index channel_stride = Config::line > 1 ? 1 : channel_stride_;
    for (int column = columns_.targets().first; column < columns_.targets().end(); ++column) {
      lookahead.step();
      const Band band = columns_[column];
      const Index first = band.first;
      auto* pixel = row + (column * column_stride_);
      with_weights<Config::held, Config::line>(band, [&](auto weigh) {
        for_each_line<Config::line>(Config::depth, [&](Index channel) {
          write_line<Config>(pixel + (channel * channel_stride),
                             weigh([&](int tap) { return load(first + tap, channel); }));
        });
      });
    }
  }

  void write(typename Config::Target* row, const float* blend, Lookahead& lookahead) const {
    write_from(
        row,
        [&](Index column, Index channel) {
          return tile::load_line<Config::line>(blend + (column * Config::depth) + channel);
        },
        lookahead);
  }

 private:
  Columns columns_;
  Index column_stride_;
  Index channel_stride_;
};

/// Writes flattened rows in lines whose lanes belong to any pixels. Each tap loads the `Config::spread` lines in which
/// all lanes' sources lie, and shuffles them into place.
template <class Config>
class FlatWriter {
 public:
  template <class Columns>
  FlatWriter(const Columns& columns, Span elements, void* memory)
      : elements_(elements), shuffles_(static_cast<Shuffle*>(memory)) {
    Shuffle* shuffle = shuffles_;
    for_each_line<width>(elements.count, [&](int first) { prepare(*shuffle++, columns, elements.first + first); });
  }

  [[nodiscard]] int steps() const { return ceil_div(elements_.count, width); }

  /// Reads a little past the blend's end, but uses nothing from there.
  void write(typename Config::Target* row, const float* blend, Lookahead& lookahead) const {
    const Shuffle* shuffle = shuffles_;
    for_each_line<width>(elements_.count, [&](int first) {
      lookahead.step();
      write_line<Config, width>(row + elements_.first + first, {filter(*shuffle++, blend)});
    });
  }

 private:
  static constexpr int width = Config::line;
  using Vector = typename Lanes<float, width>::Type;

  struct Shuffle {
    typename Lanes<int, width>::Type places;
    typename Lanes<int, width>::Type counts;
    Vector weights[Config::held];
    int start;
    bool is_full;  ///< Whether every lane has all the taps.
  };

  template <class Columns>
  void prepare(Shuffle& shuffle, const Columns& columns, int element) const {
    int column = element / Config::depth;
    int channel = element % Config::depth;
    shuffle.start = columns[column].first * Config::depth;
    shuffle.is_full = true;
    TILETUNE_NO_UNROLL
    for (int lane = 0; lane < width; ++lane) {
      const Band band = columns[column];
      shuffle.places[lane] = (band.first * Config::depth) + channel - shuffle.start;
      shuffle.counts[lane] = band.count;
      shuffle.is_full = shuffle.is_full && band.count == Config::held;
      for (int tap = 0; tap < Config::held; ++tap) {
        shuffle.weights[tap][lane] = tap < band.count ? band.weights[tap] : 0;
      }
      if (++channel == Config::depth) {
        channel = 0;
        ++column;
      }
    }
  }

  [[nodiscard]] static Vector pick(const Shuffle& shuffle, const float* window) {
    const auto line = [&](int i) { return tile::load_line<width>(window + (i * width)).at; };
    Vector picked{};
    TILETUNE_UNROLL
    for (int i = 0; i < Config::spread; i += 2) {
      const Vector found = i + 1 < Config::spread ? __builtin_shuffle(line(i), line(i + 1), shuffle.places)
                                                  : __builtin_shuffle(line(i), shuffle.places);
      picked = i == 0 ? found : (shuffle.places >= i * width ? found : picked);
    }
    return picked;
  }

  [[nodiscard]] Vector filter(const Shuffle& shuffle, const float* blend) const {
    const auto term = [&](int tap) {
      return shuffle.weights[tap] * pick(shuffle, blend + shuffle.start + (tap * Config::depth));
    };
    Vector sum{};
    if (shuffle.is_full) {
      TILETUNE_UNROLL
      for (int tap = 0; tap < Config::held; ++tap) {
        sum += term(tap);
      }
    } else {
      TILETUNE_UNROLL
      for (int tap = 0; tap < Config::held; ++tap) {
        sum += shuffle.counts > tap ? term(tap) : Vector{};
      }
    }
    return sum;
  }

  Span elements_;
  Shuffle* shuffles_;
};

/// Calls `body(source image, target image)` for each image of the tile.
template <class Config, class Body>
inline void for_each_image(const typename Config::Source* source, typename Config::Target* target, const Job& job,
                           const Tile& tile, Body body) {
  for (int image = tile.images.first; image < tile.images.end(); ++image) {
    body(source + job.offset<Config>(job.source, image), target + job.offset<Config>(job.target, image));
  }
  if constexpr (Config::streams) {
    arch::finish_streams();
  }
}

/// Each line of the target gathers its whole window.
template <class Config>
TILETUNE_KERNEL(1, 1)
direct_rows(const typename Config::Source* source, typename Config::Target* target, const Job job) {
  const Tile tile = job.tile<Config>();
  const TileBands<Config> bands(job, tile.rows, tile.columns);
  const PixelWriter<Config> writer(job, bands.columns);
  const Index channel_stride = Config::line > 1 ? 1 : job.source.channel;
  const bool is_contiguous = channel_stride == 1 && job.source.column == Config::depth;
  const Span columns = bands.columns.sources();
  for_each_image<Config>(source, target, job, tile, [&](const auto* from, auto* to) {
    for (int row = tile.rows.first; row < tile.rows.end(); ++row) {
      const Band band = bands.rows[row];
      Lookahead lookahead = is_contiguous ? rows_after(row, bands.rows, from + (columns.first * Config::depth),
                                                       job.source.row, columns.count * Config::depth, writer.steps())
                                          : Lookahead();
      with_weights<Config::row_taps, Config::line>(band, [&](auto weigh) {
        // Copies, because for all the compiler knows, each store could change the job.
        const auto load = [=, top = from + (band.first * job.source.row), strides = job.source](Index column,
                                                                                                Index channel) {
          const auto* first = top + (column * strides.column) + (channel * channel_stride);
          return weigh([&](int tap) { return tile::load_line<Config::line>(first + (tap * strides.row)); });
        };
        writer.write_from(to + (row * job.target.row), load, lookahead);
      });
    }
  });
}

/// Filters `count` contiguous elements down the rows of a band, in lines of up to `Width`.
template <class Config, int Width>
inline void blend_rows(float* blend, const typename Config::Source* image, Index row_stride, const Band& band,
                       int count) {
  if (count >= Width) {
    const auto* top = image + (band.first * row_stride);
    with_weights<Config::row_taps, Width>(band, [&](auto weigh) {
      for_each_line<Width>(count, [&](Index first) {
        tile::store_line(blend + first,
                         weigh([&](int tap) { return tile::load_line<Width>(top + (tap * row_stride) + first); }));
      });
    });
  } else if constexpr (Width > 1) {
    blend_rows<Config, greatest(Width / 4, 1)>(blend, image, row_stride, band, count);
  }
}

/// Separable passes. The source's rows, which must be contiguous, are blended into one that stays in the cache. Short
/// ones go several at a time, because a load must wait for any recent stores that it straddles.
template <class Config>
TILETUNE_KERNEL(1, 1)
blended_rows(const typename Config::Source* source, typename Config::Target* target, const Job job) {
  const Tile tile = job.tile<Config>();
  const TileBands<Config> bands(job, tile.rows, tile.columns);
  const int left = bands.columns.sources().first * Config::depth;
  const int count = bands.columns.sources().count * Config::depth;
  const int pitch = round_up(count, 16);
  auto* const blends = reinterpret_cast<float*>(arch::shared_memory() + job.band_bytes());
  const auto writer = [&] {
    if constexpr (Config::spread == 0) {
      return PixelWriter<Config>(job, bands.columns);
    } else {
      return FlatWriter<Config>(bands.columns, tile.elements, blends + (job.together * pitch));
    }
  }();
  for_each_image<Config>(source + left, target, job, tile, [&](const auto* from, auto* to) {
    for (int top = tile.rows.first; top < tile.rows.end(); top += job.together) {
      const int rows = least(job.together, tile.rows.end() - top);
      for (int i = 0; i < rows; ++i) {
        blend_rows<Config, Config::source_line>(blends + (i * pitch), from, job.source.row, bands.rows[top + i], count);
      }
      Lookahead lookahead = rows_after(top + rows - 1, bands.rows, from, job.source.row, count, rows * writer.steps());
      for (int i = 0; i < rows; ++i) {
        writer.write(to + ((top + i) * job.target.row), blends + (i * pitch) - left, lookahead);
      }
    }
  });
}

}  // namespace tiletune::interpolate
