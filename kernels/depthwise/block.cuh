#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/depthwise/lattice.cuh"
#include "kernels/tile/line_io.cuh"

// A unit's registers: a block of targets and a chunk of taps, for one line of channels. Strides and windows are
// compile-time, so that each access is an offset from one pointer.
namespace tiletune::depthwise {

#define TILETUNE_LATTICE(a)                                                                           \
  Lattice {                                                                                           \
    Config::transposed, Config::source_##a, Config::target_##a, Config::taps_##a, Config::stride_##a, \
        Config::dilation_##a, Config::padding_##a, Config::common_##a, Config::source_stride_##a,     \
        Config::target_stride_##a, Config::tap_stride_##a, Config::block_##a, Config::chunk_##a       \
  }

template <class Config>
constexpr Lattice lattice(int axis) {
  return axis == 0 ? TILETUNE_LATTICE(z) : (axis == 1 ? TILETUNE_LATTICE(y) : TILETUNE_LATTICE(x));
}

#undef TILETUNE_LATTICE

template <class Config>
using Values = tile::Line<float, Config::line>;

/// Local indices, or extents, along the three axes.
struct Triple {
  int z;
  int y;
  int x;

  [[nodiscard]] constexpr int volume() const { return z * y * x; }
  /// The indices of an element, with these as extents.
  [[nodiscard]] constexpr Triple at(int index) const { return {index / (y * x), index / x % y, index % x}; }
};

template <class Config>
struct Shape {
  static constexpr Triple block() { return {Config::block_z, Config::block_y, Config::block_x}; }
  static constexpr Triple chunk() { return {Config::chunk_z, Config::chunk_y, Config::chunk_x}; }

  static constexpr Triple chunks() {
    return {lattice<Config>(0).chunks(), lattice<Config>(1).chunks(), lattice<Config>(2).chunks()};
  }

  static constexpr Triple sources(Triple targets = block()) {
    return {lattice<Config>(0).sources(targets.z), lattice<Config>(1).sources(targets.y),
            lattice<Config>(2).sources(targets.x)};
  }

  static constexpr Triple advance(Triple targets) {
    return {lattice<Config>(0).advance(targets.z), lattice<Config>(1).advance(targets.y),
            lattice<Config>(2).advance(targets.x)};
  }

  static constexpr Triple advance_to_chunk(Triple index) {
    return {lattice<Config>(0).advance_to_chunk(index.z), lattice<Config>(1).advance_to_chunk(index.y),
            lattice<Config>(2).advance_to_chunk(index.x)};
  }

  /// The targets in one layer of a block.
  static constexpr int layer = Config::block_y * Config::block_x;
  static constexpr int targets = Config::block_z * layer;
  static constexpr int taps = Config::chunk_z * Config::chunk_y * Config::chunk_x;
};

enum class Side : unsigned char { source, target };

/// One axis of a box.
template <class Config, Side Which, int Axis>
struct Track {
  static constexpr bool is_source = Which == Side::source;
  static constexpr int extent = is_source ? lattice<Config>(Axis).source : lattice<Config>(Axis).target;
  static constexpr int step = is_source ? lattice<Config>(Axis).source_step() : lattice<Config>(Axis).target_step();
  static constexpr Index stride = is_source ? lattice<Config>(Axis).source_stride : lattice<Config>(Axis).target_stride;

  [[nodiscard]] TILETUNE_DEVICE bool has(int i) const { return static_cast<u32>(first + (i * step)) < end; }
  [[nodiscard]] TILETUNE_DEVICE bool has_all(int count) const { return has(0) && has(count - 1); }
  [[nodiscard]] TILETUNE_DEVICE bool misses(int count) const {
    return first + ((count - 1) * step) < 0 || first >= extent;
  }
  [[nodiscard]] TILETUNE_DEVICE Track moved(int by) const { return {first + (by * step), end}; }

  int first;
  u32 end = extent;
};

/// The source or the target by local indices, with zeros outside it. An access takes a line of channels or, where
/// channels come first, a run of pixels.
template <class Config, Side Which, class T>
struct Box {
  static constexpr bool is_source = Which == Side::source;
  static constexpr int run = is_source ? Config::source_run : Config::target_run;
  /// How far into a run the box starts.
  static constexpr int lead = is_source ? lattice<Config>(2).start(0, 0).source & (run - 1) : 0;
  /// With a channel multiplier, so many lanes share a source.
  static constexpr int repeat = is_source ? least(Config::outs, Config::line) : 1;
  static constexpr int width = run * Config::line / repeat;

  [[nodiscard]] TILETUNE_DEVICE bool has(Triple at) const { return z.has(at.z) & y.has(at.y) & x.has(at.x); }

  [[nodiscard]] TILETUNE_DEVICE bool has_all(Triple extents) const {
    return z.has_all(extents.z) && y.has_all(extents.y) && x.has_all(extents.x);
  }

  [[nodiscard]] TILETUNE_DEVICE bool misses(Triple extents) const {
    return z.misses(extents.z) || y.misses(extents.y) || x.misses(extents.x);
  }

  [[nodiscard]] TILETUNE_DEVICE T* address(Triple at) const {
    return data + ((at.z * (z.step * z.stride)) + (at.y * (y.step * y.stride)) + (at.x * (x.step * x.stride)));
  }

  [[nodiscard]] TILETUNE_DEVICE Box moved(Triple by) const {
    return {address(by), z.moved(by.z), y.moved(by.y), x.moved(by.x)};
  }

  /// The same box at a target channel, and at one of the sources that a data gradient adds up for it.
  [[nodiscard]] TILETUNE_DEVICE Box of_channel(int channel, int in = 0) const {
    const Index offset =
        is_source ? (Index{channel / Config::outs} * Config::source_channel) + (Index{in} * Config::source_in)
                  : Index{channel} * Config::target_channel;
    return {data + offset, z, y, x};
  }

  template <bool Masked>
  [[nodiscard]] TILETUNE_DEVICE Values<Config> load(Triple at) const {
    // The compiler merges the loads of one run.
    const int within = (at.x + lead) % run;
    at.x -= within;
    const auto loaded = tile::load_line_if<width>(!Masked || has(at), address(at));
    if constexpr (run == 1 && repeat == 1) {
      return loaded;
    } else {
      Values<Config> values{};
      TILETUNE_UNROLL
      for (int lane = 0; lane < Config::line; ++lane) {
        values.at[lane] = loaded.at[within + (lane / repeat)];
      }
      return values;
    }
  }

  /// Writes the first `Config::block_z` layers of sums.
  template <bool Masked>
  TILETUNE_DEVICE void store(const Values<Config>* sums) const {
    TILETUNE_UNROLL
    for (int i = 0; i < Shape<Config>::targets; i += run) {
      const Triple at = Shape<Config>::block().at(i);
      if (!Masked || has(at)) {
        write(address(at), sums + i);
      }
    }
  }

  /// Asks for the pixels of a box of these extents, which a later block will read.
  template <int Z, int Y, int X>
  TILETUNE_DEVICE void prefetch() const {
    TILETUNE_UNROLL
    for (int i = 0; i < Z * Y * X; i += run) {
      const Triple at = Triple{Z, Y, X}.at(i);
      arch::prefetch_if(has(at), address(at));
    }
  }

  T* data;
  Track<Config, Which, 0> z;
  Track<Config, Which, 1> y;
  Track<Config, Which, 2> x;

 private:
  TILETUNE_DEVICE static void write(T* to, const Values<Config>* sums) {
    if constexpr (Config::streams) {
      arch::stream_words(to, tile::pack<T>(*sums));
    } else if constexpr (run == 1) {
      tile::store_line(to, *sums);
    } else {
      tile::Line<float, run> pixels;
      TILETUNE_UNROLL
      for (int i = 0; i < run; ++i) {
        pixels.at[i] = sums[i].at[0];
      }
      tile::store_line(to, pixels);
    }
  }
};

/// The source and the target from the corner of a place on, at channel 0. A weight gradient reads both.
template <class Config>
struct Place {
  using Source = const typename Config::Input;
  using Target = Choice<Config::gradient, Source, typename Config::Output>;

  /// A place has `stretch` targets along each axis.
  TILETUNE_DEVICE Place(Source* all_sources, Target* all_targets, const Job& job, int index, Triple stretch) {
    const conv::Pixel pixel = job.places.pixel(index);
    source.data = all_sources + (pixel.image * job.source_image);
    target.data = all_targets + (pixel.image * job.target_image);
    enter<0>(source.z, target.z, pixel.at[0], stretch.z);
    enter<1>(source.y, target.y, pixel.at[1], stretch.y);
    enter<2>(source.x, target.x, pixel.at[2], stretch.x);
  }

  Box<Config, Side::source, Source> source;
  Box<Config, Side::target, Target> target;

 private:
  template <int Axis, class From, class To>
  TILETUNE_DEVICE void enter(From& from, To& to, u32 index, int stretch) {
    constexpr Lattice axis = lattice<Config>(Axis);
    constexpr u32 phases = axis.phases();
    // Said in so many words, an axis that the layer lacks costs nothing.
    index = axis.length() <= axis.block && phases == 1 ? 0 : index;
    const Lattice::Start start = axis.start(index % phases, index / phases * stretch);
    from.first = start.source;
    to.first = start.target;
    source.data += start.source * From::stride;
    target.data += start.target * To::stride;
  }
};

template <class Config, bool Whole, class T>
TILETUNE_DEVICE Values<Config> load_channels(bool inside, const T* first, Index stride) {
  constexpr int bytes = sizeof(T) * Config::line;
  return tile::unpack<T, Config::line>(Whole ? arch::load_words_if<bytes>(inside, first)
                                             : arch::gather_words<bytes>(first, stride, inside ? Config::line : 0));
}

/// What a sum starts from.
template <class Config>
TILETUNE_DEVICE Values<Config> load_bias(const typename Config::Input* bias, int channel) {
  constexpr Index stride = Config::bias_stride;
  return load_channels < Config, simd && stride == 1 > (Config::bias, bias + (channel * stride), stride);
}

/// Tap `i` of a chunk. Only a ragged last chunk has some that do not exist.
template <class Config>
struct Tap {
  constexpr Tap(Triple chunk, int i) {
    const Triple at = Shape<Config>::chunk().at(i);
    add<0>(chunk.z, at.z);
    add<1>(chunk.y, at.y);
    add<2>(chunk.x, at.x);
  }

  bool exists = true;
  Index offset = 0;  ///< In the weights, or in a part of their gradient.

 private:
  template <int Axis>
  constexpr void add(int chunk, int within) {
    constexpr Lattice axis = lattice<Config>(Axis);
    exists = exists && (axis.taps % axis.chunk == 0 || (chunk * axis.chunk) + within < axis.taps);
    offset += (chunk * (axis.chunk * axis.tap_stride)) + (within * axis.tap_stride);
  }
};

template <class Config, class T>
TILETUNE_DEVICE void load_taps(Values<Config>* taps, const T* weights, int channel, Triple chunk = {}) {
  const T* own = weights + (Index{channel} * Config::weight_channel);
  TILETUNE_UNROLL
  for (int i = 0; i < Shape<Config>::taps; ++i) {
    const Tap<Config> tap(chunk, i);
    taps[i] = load_channels<Config, Config::weight_lines>(tap.exists, own + tap.offset, Config::weight_channel);
  }
}

/// Loads layers [From, To) of a weight gradient's targets.
template <class Config, bool Masked, int From = 0, int To = Config::block_z, class Target>
TILETUNE_DEVICE void load_targets(Values<Config>* targets, const Target& target) {
  TILETUNE_UNROLL
  for (int i = From * Shape<Config>::layer; i < To * Shape<Config>::layer; ++i) {
    targets[i] = target.template load<Masked>(Shape<Config>::block().at(i));
  }
}

/// Adds one source's products to a row of targets or, in a weight gradient, to a row of taps.
template <class Config>
TILETUNE_DEVICE void multiply_row(const Values<Config>& value, int from, Values<Config>* taps,
                                  Values<Config>* targets) {
  constexpr Lattice x = lattice<Config>(2);
  TILETUNE_UNROLL
  for (int to = 0; to < x.block; ++to) {
    if (const int tap = x.tap_of(from, to); x.is_tap(tap)) {
      Values<Config>& sum = Config::gradient ? taps[tap] : targets[to];
      sum = multiply_add(value, Config::gradient ? targets[to] : taps[tap], sum);
    }
  }
}

/// Reads each source in layers [From, To) once, and adds all of its products with `Layers` layers of targets.
template <class Config, bool Masked, int From = 0, int To = Shape<Config>::sources().z, int Layers = Config::block_z,
          class Source>
TILETUNE_DEVICE void multiply(const Source& source, Values<Config>* taps, Values<Config>* targets) {
  constexpr Lattice z = lattice<Config>(0);
  constexpr Lattice y = lattice<Config>(1);
  constexpr Triple sources = Shape<Config>::sources();
  TILETUNE_UNROLL
  for (int row = From * sources.y; row < To * sources.y; ++row) {
    TILETUNE_UNROLL
    for (int column = 0; column < sources.x; ++column) {
      const Triple from{row / sources.y, row % sources.y, column};
      const Values<Config> value = source.template load<Masked>(from);
      TILETUNE_UNROLL
      for (int to = 0; to < Layers * y.block; ++to) {
        const int tap_z = z.tap_of(from.z, to / y.block);
        const int tap_y = y.tap_of(from.y, to % y.block);
        if (z.is_tap(tap_z) && y.is_tap(tap_y)) {
          multiply_row<Config>(value, column, taps + (((tap_z * y.chunk) + tap_y) * Config::chunk_x),
                               targets + (to * Config::block_x));
        }
      }
    }
  }
}

template <int Count, class Line>
TILETUNE_DEVICE void fill(Line* lines, const Line& value) {
  TILETUNE_UNROLL
  for (int i = 0; i < Count; ++i) {
    lines[i] = value;
  }
}

}  // namespace tiletune::depthwise
