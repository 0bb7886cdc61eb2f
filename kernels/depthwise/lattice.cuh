#pragma once

#include "kernels/conv/window.cuh"

// The geometry of a depthwise layer. As in conv::Window, a window slides over a source and fills a target.
namespace tiletune::depthwise {

/// One spatial axis, cut into phases. The targets of a phase lie `target_step` apart and read sources that lie
/// `source_step` apart, so that within a phase there is no dilation. Local indices count such steps from the start of a
/// block of targets, and of a chunk of taps.
struct Lattice {
  bool transposed;
  int source;
  int target;
  int taps;
  int stride;
  int dilation;
  int padding;
  int common;  ///< The greatest divisor of the stride and the dilation.
  Index source_stride;
  Index target_stride;
  Index tap_stride;
  /// When transposed, both are multiples of the ratio, unless the chunk is the whole window.
  int block;
  int chunk;

  struct Start {
    int source;
    int target;
  };

  /// The stride within a phase.
  [[nodiscard]] constexpr int ratio() const { return stride / common; }
  [[nodiscard]] constexpr int source_step() const { return transposed ? dilation / common : dilation; }
  [[nodiscard]] constexpr int target_step() const { return transposed ? dilation : dilation / common; }
  [[nodiscard]] constexpr int chunks() const { return ceil_div(taps, chunk); }

  [[nodiscard]] constexpr int phases() const {
    return transposed && stride > 1 ? target_step() : least(target_step(), target);
  }

  /// The targets in the longest phase.
  [[nodiscard]] constexpr int length() const { return ceil_div(target - start(0, 0).target, target_step()); }

  /// The tap that links a local source to a local target, if it `is_tap`. A data gradient links only those that the
  /// forward pass does, and so never multiplies by an inserted zero.
  [[nodiscard]] constexpr int tap_of(int from, int to) const {
    return transposed ? to + skew() - ((from - back()) * ratio()) : from - (to * ratio());
  }
  [[nodiscard]] constexpr bool is_tap(int tap) const { return tap >= 0 && tap < chunk; }

  /// How many sources the first `targets` read.
  [[nodiscard]] constexpr int sources(int targets) const {
    return transposed ? ((targets - 1 + skew()) / ratio()) + back() + 1 : ((targets - 1) * ratio()) + chunk;
  }

  /// How many of a block's sources the next block reads too.
  [[nodiscard]] constexpr int overlap() const { return greatest(sources(block) - advance(block), 0); }

  /// How many targets a block's sources reach: its own, and some of the following.
  [[nodiscard]] constexpr int live() const {
    const int last = overlap() + advance(block) - 1;
    return greatest(transposed ? chunk - skew() + ((last - back()) * ratio()) : (last / ratio()) + 1, block);
  }

  /// Past the last local source that any chunk of a block reads.
  [[nodiscard]] constexpr int reach() const { return sources(block) + (transposed ? 0 : taps - chunk); }

  /// How far the local sources move when the targets move by so many.
  [[nodiscard]] constexpr int advance(int targets) const { return transposed ? targets / ratio() : targets * ratio(); }

  /// The same for a move to a later chunk.
  [[nodiscard]] constexpr int advance_to_chunk(int index) const {
    return index * (transposed ? -(chunk / ratio()) : chunk);
  }

  /// The coordinates of local source 0 and local target 0, `at` targets into a phase.
  [[nodiscard]] constexpr Start start(int phase, int at) const {
    const int moved = advance(at) * source_step();
    if (!transposed) {
      return {.source = (phase * stride) - padding + moved, .target = phase + (at * target_step())};
    }
    // The latest sources whose first taps still begin every phase.
    const int first = ((dilation - common + padding) / stride) - (source_step() - 1) + (phase / common);
    // Where stride and dilation share a factor, no source reaches the phases in between.
    constexpr int nowhere = -(1 << 30);
    return {.source = phase % common == 0 ? first - (back() * source_step()) + moved : nowhere,
            .target = (first * stride) - padding + (phase % common) + skew() + (at * target_step())};
  }

 private:
  /// Lets a single phase start at target 0, which may lie between two strides.
  [[nodiscard]] constexpr int skew() const { return dilation == 1 ? padding % stride : 0; }
  /// The sources before a block's own that still reach it.
  [[nodiscard]] constexpr int back() const { return greatest(chunk - 1 - skew(), 0) / ratio(); }
};

/// What a launch adds to the geometry that its kernel was compiled for.
struct Job {
  /// A place is a stretch of one phase along each axis, in one image. The phases run fastest.
  conv::Grid places;
  int count;  ///< The places in all images.
  /// How many cubes share the places of each slab of channels, in the kernels that take several.
  int sharers;
  int steps;  ///< How many blocks a sliding window takes along the first axis.
  Index source_image;
  Index target_image;
};

}  // namespace tiletune::depthwise
