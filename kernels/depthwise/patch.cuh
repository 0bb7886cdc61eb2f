#pragma once

#include "kernels/depthwise/block.cuh"
#ifndef TILETUNE_CPU
#include "kernels/depthwise/crew.cuh"
#endif

// A unit owns a block of targets, and reads each source of its patch once for each chunk of the window.
namespace tiletune::depthwise {

/// Calls `visit(chunk, patch)` for each chunk that meets more than the padding.
template <class Config, class Source, class Visit>
TILETUNE_DEVICE void for_each_chunk(const Source& source, Visit visit) {
  constexpr Triple chunks = Shape<Config>::chunks();
  TILETUNE_NO_UNROLL
  for (int z = 0; z < chunks.z; ++z) {
    TILETUNE_NO_UNROLL
    for (int x = 0; x < chunks.x; ++x) {
      TILETUNE_NO_UNROLL
      for (int y = 0; y < chunks.y; ++y) {
        const Source patch = source.moved(Shape<Config>::advance_to_chunk({z, y, x}));
        if (chunks.volume() == 1 || !patch.misses(Shape<Config>::sources())) {
          visit(Triple{z, y, x}, patch);
        }
      }
    }
  }
}

template <bool Masked, class Config>
TILETUNE_DEVICE void fill_block(const Place<Config>& place, const typename Config::Weight* weights,
                                const typename Config::Input* bias, int channel) {
  Values<Config> sums[Shape<Config>::targets];
  fill<Shape<Config>::targets>(sums, load_bias<Config>(bias, channel));
  TILETUNE_NO_UNROLL
  for (int in = 0; in < Config::ins; ++in) {
    for_each_chunk<Config>(place.source.of_channel(channel, in), [&](Triple chunk, const auto& patch) {
      Values<Config> taps[Shape<Config>::taps];
      load_taps<Config>(taps, weights + (Index{in} * Config::weight_in), channel, chunk);
      multiply<Config, Masked>(patch, taps, sums);
    });
  }
  const auto target = place.target.of_channel(channel);
  if (simd && target.has_all(Shape<Config>::block())) {
    target.template store<false>(sums);
  } else {
    target.template store<true>(sums);
  }
}

#ifdef TILETUNE_CPU

/// Whether each chunk's sources along an axis lie all inside, or else all outside.
template <class Config, int Axis, class Track>
bool is_uncut(const Track& track) {
  constexpr Lattice axis = lattice<Config>(Axis);
  constexpr int count = axis.sources(axis.block);
  return (count == 1 && Shape<Config>::chunks().volume() > 1) ||
         (track.has_all(count) && track.moved(axis.advance_to_chunk(axis.chunks() - 1)).has_all(count));
}

/// Only the CPU asks: a GPU's masks are nearly free, and its planes would take both branches.
template <class Config, class Source>
bool needs_masks(const Source& source) {
  return !(is_uncut<Config, 0>(source.z) && is_uncut<Config, 1>(source.y) && is_uncut<Config, 2>(source.x));
}

/// Calls `visit(place, channel)` for a cube's run of places and all their lines, which is nearly the order of memory.
template <class Config, class Target, class Visit>
void for_each_line(const typename Config::Input* source, Target* target, const Job& job, Visit visit) {
  constexpr Triple block = Shape<Config>::block();
  constexpr Triple fresh = Shape<Config>::advance(block);
  constexpr Triple all{lattice<Config>(0).reach(), lattice<Config>(1).reach(), lattice<Config>(2).reach()};
  const Index cube = arch::cube_index();
  for (auto index = cube * job.count / job.sharers; index < (cube + 1) * job.count / job.sharers; ++index) {
    const Place<Config> place(source, target, job, index, block);
    const Place<Config> next(source, target, job, index + 1, block);
    // The hardware does not foresee a walk across so many pixels at once.
    const auto ahead = next.source.moved({all.z - fresh.z, all.y - fresh.y, all.x - fresh.x});
    for (int first = 0; first < Config::channels; first += Config::line) {
      // A ragged last line steps back.
      const int channel = least(first, Config::channels - Config::line);
      ahead.of_channel(channel).template prefetch<fresh.z, fresh.y, fresh.x>();
      if constexpr (Config::gradient) {
        next.target.of_channel(channel).template prefetch<block.z, block.y, block.x>();
      }
      visit(place, channel, first);
    }
  }
}

template <class Config>
TILETUNE_KERNEL(1, 1)
patch(const typename Config::Input* source, const typename Config::Weight* weights, const typename Config::Input* bias,
      typename Config::Output* target, const Job job) {
  for_each_line<Config>(source, target, job, [&](const Place<Config>& place, int channel, int /*first*/) {
    if (needs_masks<Config>(place.source)) {
      fill_block<true>(place, weights, bias, channel);
    } else {
      fill_block<false>(place, weights, bias, channel);
    }
  });
  if constexpr (Config::streams) {
    arch::finish_streams();
  }
}

/// The sums stay in the cube's part, and so in its cache.
template <class Config>
TILETUNE_KERNEL(1, 1)
patch_gradient(const typename Config::Input* source, const typename Config::Input* target,
               const typename Config::Input* /*bias*/, float* parts, const Job job) {
  constexpr int line = Config::line;
  float* part = parts + (arch::cube_index() * Index{Config::part});
  for (Index i = 0; i < Config::part; i += line) {
    tile::store_line(part + i, Values<Config>{});
  }
  for_each_line<Config>(source, target, job, [&](const Place<Config>& place, int channel, int first) {
    Values<Config> targets[Shape<Config>::targets];
    load_targets<Config, true>(targets, place.target.of_channel(channel));
    for_each_chunk<Config>(place.source.of_channel(channel), [&](Triple chunk, const auto& patch) {
      Values<Config> taps[Shape<Config>::taps] = {};
      if (needs_masks<Config>(place.source)) {
        multiply<Config, true>(patch, taps, targets);
      } else {
        multiply<Config, false>(patch, taps, targets);
      }
      TILETUNE_UNROLL
      for (int i = 0; i < Shape<Config>::taps; ++i) {
        if (const Tap<Config> tap(chunk, i); tap.exists) {
          float* sum = part + tap.offset + first;
          tile::store_line(sum, tile::load_line<line>(sum) + taps[i]);
        }
      }
    });
  });
  // Only now may a last line that stepped back overlap the one before it.
  constexpr int last = (Config::channels - 1) / line * line;
  for (Index tap = 0; last + line != Config::channels && tap < Config::part; tap += last + line) {
    tile::store_line(part + tap + Config::channels - line, tile::load_line<line>(part + tap + last));
  }
}

#else

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
patch(const typename Config::Input* source, const typename Config::Weight* weights, const typename Config::Input* bias,
      typename Config::Output* target, const __grid_constant__ Job job) {
  if (const Loner<Config> unit(job); unit.place < job.count) {
    fill_block<true>(Place<Config>(source, target, job, unit.place, Shape<Config>::block()), weights, bias,
                     unit.channel);
  }
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
patch_gradient(const typename Config::Input* source, const typename Config::Input* target,
               const typename Config::Input* /*bias*/, float* parts, const __grid_constant__ Job job) {
  const Crew<Config> crew;
  Values<Config> taps[Shape<Config>::taps] = {};
  crew.for_each_place(job, [&](int index) {
    const Place<Config> place(source, target, job, index, Shape<Config>::block());
    const auto patch = place.source.of_channel(crew.channel()).moved(Shape<Config>::advance_to_chunk(crew.chunk));
    if (!patch.misses(Shape<Config>::sources())) {
      Values<Config> targets[Shape<Config>::targets];
      load_targets<Config, true>(targets, place.target.of_channel(crew.channel()));
      multiply<Config, true>(patch, taps, targets);
    }
  });
  crew.write_part(parts, taps);
}

#endif

}  // namespace tiletune::depthwise
