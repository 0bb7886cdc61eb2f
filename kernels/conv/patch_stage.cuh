#pragma once

#include "kernels/arch/async_copy.cuh"
#include "kernels/arch/memory.cuh"
#include "kernels/conv/patch_job.cuh"

// What the patch kernels share: bringing patches into shared memory, and finding taps in them.
namespace tiletune::conv {

/// The part of an image that a patch shows.
template <class T>
struct Cutout {
  const T* first;  ///< The first channel of the image's pixel 0.
  int origin[3];
  int extents[3];
  Index strides[3];
  Index channel_stride;
  int channels;
};

/// With `Aligned` this starts asynchronous copies. Otherwise it gathers elements at any strides.
template <bool Aligned, class T>
TILETUNE_DEVICE void stage_patch(unsigned char* to, const Patch& patch, const Cutout<T>& cutout) {
  constexpr int line = 16 / sizeof(T);
  for (int index = arch::unit_index(); index < patch.count * patch.lines.value(); index += arch::unit_count()) {
    int number = index;
    const int channel = patch.lines.take(number) * line;
    const Pixel pixel = patch.pixels.pixel(number);
    const T* from = cutout.first + (channel * (Aligned ? 1 : cutout.channel_stride));
    bool inside = pixel.image == 0;
    TILETUNE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const int at = cutout.origin[a] + pixel.at[a];
      inside = inside && static_cast<u32>(at) < static_cast<u32>(cutout.extents[a]);
      from += at * cutout.strides[a];
    }
    const int present = inside ? least(greatest(cutout.channels - channel, 0), line) : 0;
    unsigned char* place = to + (number * patch.pixel_bytes()) + (channel * sizeof(T));
    if constexpr (Aligned) {
      arch::copy_async(place, from, present * sizeof(T));
    } else {
      arch::store_words(place, arch::gather_words<16>(from, cutout.channel_stride, present));
    }
  }
}

/// A cube's slab.
struct Slab {
  TILETUNE_DEVICE Slab(const PatchJob& job, u32 index)
      : chunk_slab(take(index, job.chunk_slabs)),
        column_slab(take(index, job.column_slabs)),
        phase(take(index, job.window.phases())),
        group(take(index, job.window.groups / job.merged) * job.merged),
        sharer(static_cast<int>(index)) {}

  int chunk_slab;
  int column_slab;
  int phase;
  int group;  ///< The first of its groups.
  int sharer;
};

TILETUNE_DEVICE Pixel corner_of(const PatchJob& job, int box) {
  Pixel corner = job.boxes.pixel(box);
  TILETUNE_UNROLL
  for (int a = 0; a < 3; ++a) {
    corner.at[a] *= job.target.pixels.extents[a].value();
  }
  return corner;
}

template <bool Aligned, class T>
TILETUNE_DEVICE void stage_source(unsigned char* to, const T* source, const PatchJob& job, const Phase& phase,
                                  const Slab& slab, const Pixel& corner) {
  const Window& window = job.window;
  Cutout<T> cutout{.first = source + (corner.image * window.source.outer) + (slab.group * window.source.group),
                   .channel_stride = window.source.channel,
                   .channels = job.merged * window.ins};
  TILETUNE_UNROLL
  for (int a = 0; a < 3; ++a) {
    cutout.origin[a] = (corner.at[a] * phase.axes[a].stride) - phase.axes[a].padding;
    cutout.extents[a] = phase.axes[a].source;
    cutout.strides[a] = phase.axes[a].source_stride;
  }
  stage_patch<Aligned>(to, job.source, cutout);
}

/// Where the window of a box's `number`th pixel starts in the patch. Pixels past the box share the first one's.
TILETUNE_DEVICE int pixel_offset(const PatchJob& job, const Phase& phase, int number) {
  const Pixel pixel = job.target.pixels.pixel(number);
  const auto at = [&](int a) { return pixel.at[a] * phase.axes[a].stride; };
  return pixel.image == 0 ? job.source.offset(at(0), at(1), at(2)) : 0;
}

struct Chunk {
  TILETUNE_DEVICE Chunk(const PatchJob& job, const Phase& phase, int index)
      : line(job.source.lines.take(index)), exists(index < phase.taps()) {
    u32 rest = exists ? index : 0;
    TILETUNE_UNROLL
    for (int a = 2; a >= 0; --a) {
      taps[a] = take(rest, greatest(phase.axes[a].taps, 1));
    }
  }

  /// From the start of a window.
  [[nodiscard]] TILETUNE_DEVICE int offset(const PatchJob& job, const Phase& phase) const {
    const auto at = [&](int a) { return taps[a] * phase.axes[a].dilation; };
    return job.source.offset(at(0), at(1), at(2)) + (16 * line);
  }

  int line;
  bool exists;
  int taps[3];
};

/// Calls `use(buffer, corner)` on each of the cube's boxes, while `stage(buffer, corner)` brings in the next.
template <class Stage, class Use>
TILETUNE_DEVICE void for_each_box(const PatchJob& job, const Slab& slab, unsigned char* buffers, int buffer_bytes,
                                  Stage stage, Use use) {
  int turn = 0;
  TILETUNE_NO_UNROLL
  for (int box = slab.sharer - job.sharers; box < job.box_count(); box += job.sharers, turn ^= 1) {
    if (box >= 0) {
      arch::wait_copies<0>();
      arch::sync_cube();
    }
    if (box + job.sharers < job.box_count()) {
      stage(buffers + (turn * buffer_bytes), corner_of(job, box + job.sharers));
      arch::commit_copies();
    }
    if (box >= 0) {
      use(buffers + ((turn ^ 1) * buffer_bytes), corner_of(job, box));
    }
  }
}

}  // namespace tiletune::conv
