#pragma once

#include "kernels/depthwise/crew.cuh"

// A unit holds the whole window and slides down the first axis. It reads each layer of sources once, and keeps the
// layers of targets that are not finished in registers.
namespace tiletune::depthwise {

template <class Config>
class Slide {
 public:
  TILETUNE_DEVICE Slide(const Place<Config>& place, int channel, int steps)
      : source_(place.source.of_channel(channel)), target_(place.target.of_channel(channel)) {
    // The targets past this stretch belong to the next.
    const int end = target_.z.first + (steps * Config::block_z * target_.z.step);
    target_.z.end = greatest(least(end, target_.z.extent), 0);
  }

  /// A target starts from `bias`. A weight gradient ignores that, and adds to `taps`.
  TILETUNE_DEVICE void run(Values<Config>* taps, const Values<Config>& bias) {
    enter<0, live - Config::block_z>(bias);
    multiply<Config, true, 0, warm, live>(source_, taps, held_);
    TILETUNE_NO_UNROLL
    while (target_.z.first < static_cast<int>(target_.z.end)) {
      prefetch();
      enter<live - Config::block_z, live>(bias);
      multiply<Config, true, warm, warm + fresh, live>(source_, taps, held_);
      if constexpr (!Config::gradient) {
        target_.template store<true>(held_);
      }
      TILETUNE_UNROLL
      for (int i = 0; i < (live - Config::block_z) * layer; ++i) {
        held_[i] = held_[i + Shape<Config>::targets];
      }
      source_ = source_.moved({fresh, 0, 0});
      target_ = target_.moved({Config::block_z, 0, 0});
    }
  }

 private:
  static constexpr int layer = Shape<Config>::layer;
  /// Layers of sources: those that each step reads, and those before the first.
  static constexpr int fresh = lattice<Config>(0).advance(Config::block_z);
  static constexpr int warm = lattice<Config>(0).overlap();
  static constexpr int live = lattice<Config>(0).live();

  template <int From, int To>
  TILETUNE_DEVICE void enter(const Values<Config>& bias) {
    if constexpr (Config::gradient) {
      load_targets<Config, true, From, To>(held_, target_);
    } else {
      fill<(To - From) * layer>(held_ + (From * layer), bias);
    }
  }

  /// So few units are resident that their own loads cannot keep the memory busy. Neighbours fetch each other's halos.
  TILETUNE_DEVICE void prefetch() const {
    constexpr int ahead = Config::ahead;
    constexpr Triple own = Shape<Config>::advance(Shape<Config>::block());
    constexpr Triple all = Shape<Config>::sources();
    if constexpr (ahead > 0) {
      source_.moved({warm + (ahead * fresh), (all.y - own.y) / 2, (all.x - own.x) / 2})
          .template prefetch<own.z, own.y, own.x>();
    }
    if constexpr (ahead > 0 && Config::gradient) {
      target_.moved({live + ((ahead - 1) * Config::block_z), 0, 0})
          .template prefetch<Config::block_z, Config::block_y, Config::block_x>();
    }
  }

  decltype(Place<Config>::source) source_;
  decltype(Place<Config>::target) target_;
  Values<Config> held_[live * layer];
};

template <class Config>
constexpr Triple stretch_of(const Job& job) {
  return {job.steps * Config::block_z, Config::block_y, Config::block_x};
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
slide(const typename Config::Input* source, const typename Config::Weight* weights, const typename Config::Input* bias,
      typename Config::Output* target, const __grid_constant__ Job job) {
  if (const Loner<Config> unit(job); unit.place < job.count) {
    Values<Config> taps[Shape<Config>::taps];
    load_taps<Config>(taps, weights, unit.channel);
    const Place<Config> place(source, target, job, unit.place, stretch_of<Config>(job));
    Slide<Config>(place, unit.channel, job.steps).run(taps, load_bias<Config>(bias, unit.channel));
  }
}

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
slide_gradient(const typename Config::Input* source, const typename Config::Input* target,
               const typename Config::Input* /*bias*/, float* parts, const __grid_constant__ Job job) {
  const Crew<Config> crew;
  Values<Config> taps[Shape<Config>::taps] = {};
  crew.for_each_place(job, [&](int index) {
    const Place<Config> place(source, target, job, index, stretch_of<Config>(job));
    Slide<Config>(place, crew.channel(), job.steps).run(taps, {});
  });
  crew.write_part(parts, taps);
}

}  // namespace tiletune::depthwise
