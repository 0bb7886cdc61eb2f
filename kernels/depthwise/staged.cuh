#pragma once

#include "kernels/arch/async_copy.cuh"
#include "kernels/depthwise/crew.cuh"

// A cube stays with one slab of channels, and its units keep the whole window in registers. Its places are boxes of
// several blocks. They arrive in shared memory by wide copies, the next while this one is read, padding included.
namespace tiletune::depthwise {

/// A box of sources or targets in shared memory, with the slab's channels innermost.
template <class Config, Side Which>
struct Stage {
  using T = typename Config::Input;

  static constexpr Triple extents() {
    constexpr Triple targets{Config::blocks_z * Config::block_z, Config::blocks_y * Config::block_y,
                             Config::blocks_x * Config::block_x};
    return Which == Side::source ? Shape<Config>::sources(targets) : targets;
  }

  static constexpr int pitch = Crew<Config>::slab_channels;
  static constexpr int size = extents().volume() * pitch;

  /// Starts copying from a box at the first channel of `slab`. `anywhere` is a valid address for empty copies.
  template <class From>
  TILETUNE_DEVICE void request(const From& box, int slab, const T* anywhere) const {
    constexpr int width = Config::copy_bytes / sizeof(T);
    constexpr u32 copies = pitch / width;
    constexpr Triple all = extents();
    // A unit keeps to one column, so that a copy costs little more than its row's mask.
    TILETUNE_NO_UNROLL
    for (u32 i = arch::unit_index(); i < all.x * copies; i += Config::units) {
      const int channel = i % copies * width;
      const From column = box.moved({0, 0, static_cast<int>(i / copies)});
      for (int z = 0; z < all.z; ++z) {
        for (int y = 0; y < all.y; ++y) {
          const bool inside = column.has({z, y, 0}) && slab + channel < Config::channels;
          arch::copy_async<Config::copy_bytes>(moved({z, y, 0}, i * width).data,
                                               inside ? column.address({z, y, 0}) + channel : anywhere,
                                               inside ? Config::copy_bytes : 0);
        }
      }
    }
  }

  [[nodiscard]] TILETUNE_DEVICE Stage moved(Triple by, int channels = 0) const {
    constexpr Triple box = extents();
    return {data + (((((by.z * box.y) + by.y) * box.x) + by.x) * pitch) + channels};
  }

  template <bool Masked>
  [[nodiscard]] TILETUNE_DEVICE Values<Config> load(Triple at) const {
    return tile::load_line<Config::line>(moved(at).data);
  }

  T* data;
};

/// Calls `visit(block, sources, targets)` for each block of this unit that has a target. The last two are staged.
template <class Config, class Target, class Visit>
TILETUNE_DEVICE void for_each_staged_block(const typename Config::Input* source, Target* target, const Job& job,
                                           const Crew<Config>& crew, Visit visit) {
  using Sources = Stage<Config, Side::source>;
  using Targets = Stage<Config, Side::target>;
  constexpr Triple blocks{Config::blocks_z, Config::blocks_y, Config::blocks_x};
  const auto buffer = [](int turn) {
    return reinterpret_cast<typename Config::Input*>(arch::shared_memory()) +
           (turn % 2 * (Sources::size + (Config::gradient ? Targets::size : 0)));
  };
  const auto request = [&](int index, int turn) {
    const Place<Config> place(source, target, job, index, Targets::extents());
    Sources{buffer(turn)}.request(place.source.of_channel(crew.slab), crew.slab, source);
    if constexpr (Config::gradient) {
      Targets{buffer(turn) + Sources::size}.request(place.target.of_channel(crew.slab), crew.slab, target);
    }
    arch::commit_copies();
  };
  request(crew.sharer, 0);
  TILETUNE_NO_UNROLL
  for (int index = crew.sharer, turn = 0; index < job.count; index += job.sharers, ++turn) {
    arch::wait_copies<0>();
    arch::sync_cube();
    if (index + job.sharers < job.count) {
      request(index + job.sharers, turn + 1);
    }
    const auto targets =
        Place<Config>(source, target, job, index, Targets::extents()).target.of_channel(crew.channel());
    TILETUNE_NO_UNROLL
    for (int i = crew.member; crew.has_line() && i < blocks.volume(); i += crew.size) {
      const Triple at = blocks.at(i);
      const Triple corner{at.z * Config::block_z, at.y * Config::block_y, at.x * Config::block_x};
      const int own = crew.lane * Config::line;
      if (const auto block = targets.moved(corner); !block.misses(Shape<Config>::block())) {
        visit(block, Sources{buffer(turn)}.moved(Shape<Config>::advance(corner), own),
              Targets{buffer(turn) + Sources::size}.moved(corner, own));
      }
    }
  }
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
staged(const typename Config::Input* source, const typename Config::Weight* weights, const typename Config::Input* bias,
       typename Config::Output* target, const __grid_constant__ Job job) {
  const Crew<Config> crew;
  const int channel = crew.has_line() ? crew.channel() : 0;
  Values<Config> taps[Shape<Config>::taps];
  load_taps<Config>(taps, weights, channel);
  const Values<Config> start = load_bias<Config>(bias, channel);
  for_each_staged_block(source, target, job, crew,
                        [&](const auto& block, const auto& sources, const auto& /*targets*/) {
                          Values<Config> sums[Shape<Config>::targets];
                          fill<Shape<Config>::targets>(sums, start);
                          multiply<Config, false>(sources, taps, sums);
                          block.template store<true>(sums);
                        });
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
staged_gradient(const typename Config::Input* source, const typename Config::Input* target,
                const typename Config::Input* /*bias*/, float* parts, const __grid_constant__ Job job) {
  const Crew<Config> crew;
  Values<Config> taps[Shape<Config>::taps] = {};
  for_each_staged_block(source, target, job, crew,
                        [&](const auto& /*block*/, const auto& sources, const auto& targets) {
                          Values<Config> held[Shape<Config>::targets];
                          load_targets<Config, false>(held, targets);
                          multiply<Config, false>(sources, taps, held);
                        });
  arch::sync_cube();
  crew.write_part(parts, taps);
}

}  // namespace tiletune::depthwise
