#pragma once

#include "kernels/depthwise/block.cuh"

// How a GPU's units share out channels and places.
namespace tiletune::depthwise {

/// A unit with one place and one line. Neighbours take neighbouring addresses.
template <class Config>
struct Loner {
  TILETUNE_DEVICE explicit Loner(const Job& job) {
    constexpr u32 lines = Config::channels / Config::line;
    int index = static_cast<int>(arch::cube_index() * Config::units) + arch::unit_index();
    const int volume = Config::planar ? job.places.volume() : 1;
    const int within = index % volume;
    u32 rest = index / volume;
    channel = conv::take(rest, lines) * Config::line;
    place = (static_cast<int>(rest) * volume) + within;
  }

  int channel;
  int place;
};

/// A cube keeps to a slab of `Config::lanes` lines and to one chunk. Each line has a crew of units, which share places.
template <class Config>
struct Crew {
  static constexpr int size = Config::units / Config::lanes;
  static constexpr int slab_channels = Config::lanes * Config::line;

  TILETUNE_DEVICE Crew() : member(arch::unit_index() / Config::lanes), lane(arch::unit_index() % Config::lanes) {
    u32 cube = arch::cube_index();
    slab = conv::take(cube, ceil_div(Config::channels, slab_channels)) * slab_channels;
    chunk = Shape<Config>::chunks().at(conv::take(cube, Shape<Config>::chunks().volume()));
    sharer = static_cast<int>(cube);
  }

  [[nodiscard]] TILETUNE_DEVICE int channel() const { return slab + (lane * Config::line); }
  [[nodiscard]] TILETUNE_DEVICE bool has_line() const { return channel() < Config::channels; }

  /// Calls `visit(index)` for this unit's places.
  template <class Visit>
  TILETUNE_DEVICE void for_each_place(const Job& job, Visit visit) const {
    TILETUNE_NO_UNROLL
    for (int index = (sharer * size) + member; has_line() && index < job.count; index += job.sharers * size) {
      visit(index);
    }
  }

  /// The first step of a weight gradient's sum: adds up each crew's taps in a fixed order, into the cube's own part.
  TILETUNE_DEVICE void write_part(float* parts, const Values<Config>* taps) const {
    // The odd line keeps the taps of one channel in different banks.
    constexpr int pitch = (Config::units + 1) * Config::line;
    auto* sums = reinterpret_cast<float*>(arch::shared_memory());
    TILETUNE_UNROLL
    for (int i = 0; i < Shape<Config>::taps; ++i) {
      tile::store_line(sums + (i * pitch) + (arch::unit_index() * Config::line), taps[i]);
    }
    arch::sync_cube();
    TILETUNE_NO_UNROLL
    for (int i = member; has_line() && i < Shape<Config>::taps; i += size) {
      Values<Config> total{};
      for (int other = 0; other < size; ++other) {
        total =
            total + tile::load_line<Config::line>(sums + (i * pitch) + (other * slab_channels) + (lane * Config::line));
      }
      if (const Tap<Config> tap(chunk, i); tap.exists) {
        tile::store_line(parts + (sharer * Index{Config::part}) + tap.offset + channel(), total);
      }
    }
  }

  int member;
  int lane;
  int slab;  ///< Its first channel.
  Triple chunk;
  int sharer;
};

}  // namespace tiletune::depthwise
