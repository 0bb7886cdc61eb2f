#pragma once

#include "kernels/conv/implicit_job.cuh"
#include "kernels/conv/targets.cuh"
#include "kernels/matmul/mma.cuh"
#include "kernels/matmul/staged.cuh"

// Convolution on matmul's cp.async pipeline. The loaders gather lines of channels, so no matrix is ever built.
namespace tiletune::conv {

/// A unit's share of a stage: one line of each `down`th row.
template <class Tile, int Units>
struct Share {
  static constexpr int line = 16 / sizeof(typename Tile::Element);
  static constexpr int across = Tile::inner / line;
  static constexpr int down = Units / across;
  static constexpr int rows = ceil_div(Tile::outer, down);
  static_assert(Units % across == 0);

  TILETUNE_DEVICE static int row(int i) { return (arch::unit_index() / across) + (i * down); }
  TILETUNE_DEVICE static int column() { return arch::unit_index() % across * line; }

  /// `channels` are how many exist from this line on.
  TILETUNE_DEVICE static void copy(Tile tile, int i, const typename Tile::Element* from, int channels) {
    if (Tile::outer % down == 0 || row(i) < Tile::outer) {
      arch::copy_async(tile.data + (row(i) * Tile::pitch) + column(), from,
                       least(greatest(channels, 0), line) * sizeof(*from));
    }
  }
};

/// A place in the depth of a forward product, which runs through the channels of one tap after another.
struct DepthCursor {
  TILETUNE_DEVICE void advance(int by, const Phase& phase, int padded_ins) {
    for (channel += by; channel >= padded_ins; channel -= padded_ins) {
      if (++taps[2] == phase.axes[2].taps) {
        taps[2] = 0;
        if (++taps[1] == phase.axes[1].taps) {
          taps[1] = 0;
          ++taps[0];
        }
      }
    }
  }

  [[nodiscard]] TILETUNE_DEVICE int channels_left(const Phase& phase, int ins) const {
    return taps[0] < phase.axes[0].taps ? ins - channel : 0;
  }

  int channel = 0;
  int taps[3] = {};
};

/// Which of a window's taps fall inside the source, as one bit for each tap of each axis.
class TapBits {
 public:
  TapBits() = default;

  TILETUNE_DEVICE TapBits(const Phase& phase, const int (&starts)[3], bool exists) {
    TILETUNE_UNROLL
    for (int a = 0, bit = 0; a < 3; ++a) {
      const Axis& axis = phase.axes[a];
      TILETUNE_NO_UNROLL
      for (int tap = 0; tap < axis.taps; ++tap, ++bit) {
        inside_ |= axis.has_source(starts[a] + (tap * axis.dilation)) ? 1U << bit : 0;
      }
    }
    inside_ = exists ? inside_ : 0;
  }

  [[nodiscard]] TILETUNE_DEVICE bool has(const Phase& phase, const int (&taps)[3]) const {
    u32 needed = 0;
    TILETUNE_UNROLL
    for (int a = 0, bit = 0; a < 3; ++a) {
      needed |= 1U << ((bit + taps[a]) % 32);
      bit += phase.axes[a].taps;
    }
    return (inside_ & needed) == needed;
  }

 private:
  u32 inside_ = 0;
};

/// The same for a window with more taps than a word has bits, at the price of more registers and tests.
class TapCoordinates {
 public:
  TapCoordinates() = default;

  TILETUNE_DEVICE TapCoordinates(const Phase& phase, const int (&starts)[3], bool exists)
      : starts_{exists ? starts[0] : phase.axes[0].source, starts[1], starts[2]} {}

  [[nodiscard]] TILETUNE_DEVICE bool has(const Phase& phase, const int (&taps)[3]) const {
    const auto along = [&](int a) { return phase.axes[a].has_source(starts_[a] + (taps[a] * phase.axes[a].dilation)); };
    return along(0) && along(1) && along(2);
  }

 private:
  int starts_[3] = {};
};

/// Rows are pixels, and each remembers its `Taps`.
template <class Tile, int Units, class Taps>
class WindowLoader {
  using Own = Share<Tile, Units>;

 public:
  TILETUNE_DEVICE WindowLoader(const typename Tile::Element* source, const ImplicitJob& job, const Phase& phase,
                               int top, int begin)
      : source_(source), job_(job), phase_(phase) {
    cursor_.advance(begin + Own::column(), phase, job.padded_ins);
    TILETUNE_UNROLL
    for (int i = 0; i < Own::rows; ++i) {
      const Pixel pixel = job.pixels.pixel(top + Own::row(i));
      Index offset = pixel.image * job.window.source.outer;
      int starts[3];
      TILETUNE_UNROLL
      for (int a = 0; a < 3; ++a) {
        starts[a] = (pixel.at[a] * phase.axes[a].stride) - phase.axes[a].padding;
        offset += starts[a] * phase.axes[a].source_stride;
      }
      offsets_[i] = static_cast<int>(offset);
      taps_[i] = Taps(phase, starts, pixel.image < job.window.batch);
    }
  }

  TILETUNE_DEVICE void load_next(Tile tile) {
    const typename Tile::Element* from = source_ + cursor_.channel;
    TILETUNE_UNROLL
    for (int a = 0; a < 3; ++a) {
      from += cursor_.taps[a] * phase_.axes[a].dilation * phase_.axes[a].source_stride;
    }
    const int channels = cursor_.channels_left(phase_, job_.window.ins);
    TILETUNE_UNROLL
    for (int i = 0; i < Own::rows; ++i) {
      Own::copy(tile, i, from + offsets_[i], taps_[i].has(phase_, cursor_.taps) ? channels : 0);
    }
    cursor_.advance(Tile::depth, phase_, job_.padded_ins);
  }

 private:
  const typename Tile::Element* source_;
  const ImplicitJob& job_;
  const Phase& phase_;
  DepthCursor cursor_;
  int offsets_[Own::rows];
  Taps taps_[Own::rows];
};

/// Rows are output channels.
template <class Tile, int Units>
class WeightLoader {
  using Own = Share<Tile, Units>;

 public:
  TILETUNE_DEVICE WeightLoader(const typename Tile::Element* weights, const ImplicitJob& job, const Phase& phase,
                               int first, int begin)
      : weights_(weights + ((first + Own::row(0)) * job.window.weights.outer)),
        job_(job),
        phase_(phase),
        outs_left_(job.window.outs - first - Own::row(0)) {
    cursor_.advance(begin + Own::column(), phase, job.padded_ins);
  }

  TILETUNE_DEVICE void load_next(Tile tile) {
    const typename Tile::Element* from = weights_ + cursor_.channel;
    TILETUNE_UNROLL
    for (int a = 0; a < 3; ++a) {
      from += cursor_.taps[a] * phase_.axes[a].tap_stride;
    }
    const int channels = cursor_.channels_left(phase_, job_.window.ins);
    TILETUNE_UNROLL
    for (int i = 0; i < Own::rows; ++i, from += Own::down * job_.window.weights.outer) {
      Own::copy(tile, i, from, i * Own::down < outs_left_ ? channels : 0);
    }
    cursor_.advance(Tile::depth, phase_, job_.padded_ins);
  }

 private:
  const typename Tile::Element* weights_;
  const ImplicitJob& job_;
  const Phase& phase_;
  DepthCursor cursor_;
  int outs_left_;
};

/// For a weight gradient, whose depth is pixels: the unit's line of y, or of x under one tap.
template <class Tile, int Units, bool IsSource>
struct PixelLoader {
  using Own = Share<Tile, Units>;

  TILETUNE_DEVICE void load_next(Tile tile) {
    const Window& window = job.window;
    TILETUNE_UNROLL
    for (int i = 0; i < Own::rows; ++i) {
      const Pixel pixel = job.pixels.pixel(next + Own::row(i));
      bool inside = next + Own::row(i) < end;
      int offset = pixel.image * static_cast<int>(IsSource ? window.source.outer : window.target.outer);
      TILETUNE_UNROLL
      for (int a = 0; a < 3; ++a) {
        const Axis& axis = window.axes[a];
        const int at = IsSource ? (pixel.at[a] * axis.stride) + shifts[a] : pixel.at[a];
        inside = inside && (!IsSource || axis.has_source(at));
        offset += at * static_cast<int>(IsSource ? axis.source_stride : axis.target_stride);
      }
      Own::copy(tile, i, first + offset, inside ? channels : 0);
    }
    next += Tile::depth;
  }

  const typename Tile::Element* first;
  int channels;
  const ImplicitJob& job;
  int next;
  int end;
  int shifts[3];
};

/// Where a tile of [pixels, outs] lies.
template <class Config>
struct Place {
  /// The tiles that read the same pixels have neighbouring numbers.
  TILETUNE_DEVICE Place(const ImplicitJob& job, u32 tile)
      : left(take(tile, job.tiles_across) * Config::columns),
        phase(phase_of<Config::transposed>(job.window, take(tile, job.window.phases()))),
        group(take(tile, job.window.groups)),
        top(static_cast<int>(tile) * Config::rows) {}

  int left;
  Phase phase;
  int group;
  int top;
};

/// Such a tile, over some of the depth [taps, ins]. `Write` takes its sums by row and column.
template <class Config, class Write>
struct WindowTile {
  using Taps = Choice<Config::wide_window, TapCoordinates, TapBits>;

  template <class Multiply>
  TILETUNE_DEVICE void run(Multiply multiply) const {
    const Window& window = job.window;
    const Phase& phase = place.phase;
    matmul::run_pipeline<Config>(
        ceil_div(depth, Config::depth),
        WindowLoader<matmul::StageOfA<Config>, Config::units, Taps>(source + (place.group * window.source.group), job,
                                                                    phase, place.top, begin),
        WeightLoader<matmul::StageOfB<Config>, Config::units>(
            weights + phase.weight_offset + (place.group * window.weights.group), job, phase, place.left, begin),
        multiply);
  }

  const typename Config::Input* source;
  const typename Config::Input* weights;
  const ImplicitJob& job;
  const Place<Config>& place;
  int begin;
  int depth;
  Write write;
};

/// Writes a tile's finished sums.
template <class Config>
struct ToTarget {
  TILETUNE_DEVICE ToTarget(const typename Config::Input* bias, typename Config::Output* target, const ImplicitJob& job,
                           const Place<Config>& place)
      : targets_(bias, target, job.window, place.phase, place.group * job.window.outs, job.window.outs),
        job_(job),
        place_(place) {}

  template <int Width>
  TILETUNE_DEVICE void operator()(int row, int column, const tile::Line<float, Width>& sums) const {
    targets_.write(targets_.address(job_.pixels.pixel(place_.top + row)), place_.left + column, sums);
  }

 private:
  Targets<Config> targets_;
  const ImplicitJob& job_;
  const Place<Config>& place_;
};

/// A tile of [outs, taps × padded ins], over a split of the pixels.
template <class Config>
struct GradientTile {
  using OfY = PixelLoader<matmul::StageOfA<Config>, Config::units, false>;
  using OfX = PixelLoader<matmul::StageOfB<Config>, Config::units, true>;

  template <class Multiply>
  TILETUNE_DEVICE void run(Multiply multiply) const {
    const Window& window = job.window;
    const int begin = split * job.split_depth;
    const int end = least(begin + job.split_depth, window.batch * job.pixels.volume());
    const int out = top + OfY::Own::column();
    const int in = (left + OfX::Own::column()) % job.padded_ins;
    int tap = (left + OfX::Own::column()) / job.padded_ins;
    OfX of_x{x + in, 0, job, begin, end, {}};
    TILETUNE_UNROLL
    for (int a = 2; a >= 0; --a) {
      of_x.shifts[a] = (tap % window.axes[a].taps * window.axes[a].dilation) - window.axes[a].padding;
      tap /= window.axes[a].taps;
    }
    of_x.channels = tap == 0 ? window.ins - in : 0;
    matmul::run_pipeline<Config>(ceil_div(end - begin, Config::depth),
                                 OfY{y + out, window.outs - out, job, begin, end, {}}, of_x, multiply);
  }

  template <int Width>
  TILETUNE_DEVICE void write(int row, int column, const tile::Line<float, Width>& sums) const {
    if (top + row < job.window.outs && left + column < pitch) {
      tile::store_line(parts + (Index{top + row} * pitch) + left + column, sums);
    }
  }

  const typename Config::Input* x;
  const typename Config::Input* y;
  float* parts;
  const ImplicitJob& job;
  int pitch;
  int split;
  int top;
  int left;
};

template <class Config, class Tile>
TILETUNE_DEVICE void run_engine(const Tile& own) {
  if constexpr (Config::tensor_cores) {
    matmul::mma_cube<Config>(own);
  } else {
    matmul::staged_cube<Config>(own);
  }
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
implicit(const typename Config::Input* source, const typename Config::Input* weights,
         const typename Config::Input* bias, typename Config::Output* target, const __grid_constant__ ImplicitJob job) {
  const Place<Config> place(job, arch::cube_index());
  run_engine<Config>(WindowTile<Config, ToTarget<Config>>{
      source, weights, job, place, 0, place.phase.taps() * job.padded_ins, {bias, target, job, place}});
}

/// With too few tiles to fill the device, several cubes share the depth of each.
template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
implicit_part(const typename Config::Input* source, const typename Config::Input* weights, float* parts,
              const __grid_constant__ ImplicitJob job) {
  u32 rest = arch::cube_index();
  const int begin = take(rest, job.splits) * job.split_depth;
  const Place<Config> place(job, rest);
  const auto write = [part = parts + (Index{arch::cube_index()} * Config::rows * Config::columns)](int row, int column,
                                                                                                   const auto& sums) {
    tile::store_line(part + (row * Config::columns) + column, sums);
  };
  const int depth = least(greatest((place.phase.taps() * job.padded_ins) - begin, 0), job.split_depth);
  run_engine<Config>(WindowTile<Config, decltype(write)>{source, weights, job, place, begin, depth, write});
}

/// Each unit adds up one line of a tile's parts, in their order.
template <class Config>
TILETUNE_KERNEL(joining_units, 1)
join_parts(const float* parts, const typename Config::Input* bias, typename Config::Output* target,
           const __grid_constant__ ImplicitJob job) {
  constexpr int area = Config::rows * Config::columns;
  static_assert(area % (joining_units * joining_line) == 0);
  u32 rest = arch::cube_index();
  const int first =
      ((take(rest, area / (joining_units * joining_line)) * joining_units) + arch::unit_index()) * joining_line;
  const float* part = parts + (Index{rest} * job.splits * area) + first;
  tile::Line<float, joining_line> sums{};
  for (int split = 0; split < job.splits; ++split, part += area) {
    sums = sums + tile::load_line<joining_line>(part);
  }
  const Place<Config> place(job, rest);
  ToTarget<Config>(bias, target, job, place)(first / Config::columns, first % Config::columns, sums);
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
implicit_gradient(const typename Config::Input* x, const typename Config::Input* y,
                  const typename Config::Input* /*bias*/, float* parts, const __grid_constant__ ImplicitJob job) {
  const Window& window = job.window;
  u32 rest = arch::cube_index();
  const int left = take(rest, job.tiles_across) * Config::columns;
  const int top = take(rest, job.tiles_down) * Config::rows;
  const int pitch = window.axes[0].taps * window.axes[1].taps * window.axes[2].taps * job.padded_ins;
  parts += Index{rest} * window.outs * pitch;
  const int group = take(rest, window.groups);
  run_engine<Config>(GradientTile<Config>{x + (group * window.source.group), y + (group * window.target.group), parts,
                                          job, pitch, static_cast<int>(rest), top, left});
}

}  // namespace tiletune::conv
