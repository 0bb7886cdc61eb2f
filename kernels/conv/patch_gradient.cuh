#pragma once

#include "kernels/arch/mma.cuh"
#include "kernels/conv/patch_stage.cuh"
#include "kernels/tile/line_io.cuh"

// The weight gradient from patches. Each plane keeps the sums of a few chunks in its registers over all the cube's
// boxes, and writes them once, as that cube's part.
namespace tiletune::conv {

template <class Config>
class TensorGradientSums {
  static constexpr int tiles = Config::columns / 8;

 public:
  static constexpr int pixels = 16;
  static constexpr int chunks_per_turn = 2;

  /// The chunk, within a turn, and the pixel, within a step, that this lane addresses.
  TILETUNE_DEVICE static int own_chunk() { return arch::lane_index() / 8 % 2; }
  TILETUNE_DEVICE static int own_pixel() { return (arch::lane_index() / 16 * 8) + (arch::lane_index() % 8); }

  TILETUNE_DEVICE void add(const unsigned char* window, const int (&chunk_offsets)[Config::turns],
                           const unsigned char* y) {
    u32 left[Config::turns][4];
    TILETUNE_UNROLL
    for (int i = 0; i < Config::turns; ++i) {
      arch::load_matrices<true>(left[i], window + chunk_offsets[i]);
    }
    TILETUNE_UNROLL
    for (int j = 0; j < tiles; j += 2) {
      u32 right[4];
      arch::load_matrices<true>(right, y + (16 * least(j + own_chunk(), tiles - 1)));
      TILETUNE_UNROLL
      for (int i = 0; i < Config::turns * least(tiles, 2); ++i) {
        const int second = i / Config::turns;
        arch::mma<typename Config::Input>(sums_[i % Config::turns][j + second], left[i % Config::turns], right[second],
                                          right[second + 2]);
      }
    }
  }

  TILETUNE_DEVICE void write(float* part, Index pitch) const {
    TILETUNE_UNROLL
    for (int half = 0; half < 2 * Config::turns; ++half) {
      TILETUNE_UNROLL
      for (int j = 0; j < tiles; ++j) {
        const float* pair = sums_[half / 2][j] + (half % 2 * 2);
        tile::store_line<float, 2>(
            part + (((8 * half) + (arch::lane_index() / 4)) * pitch) + (8 * j) + (arch::lane_index() % 4 * 2),
            {pair[0], pair[1]});
      }
    }
  }

 private:
  float sums_[Config::turns][tiles][4] = {};
};

template <class Config>
class FmaGradientSums {
  static constexpr int lines = Config::columns / 4;

 public:
  static constexpr int pixels = plane_size;
  static constexpr int chunks_per_turn = 1;

  TILETUNE_DEVICE static int own_chunk() { return 0; }
  TILETUNE_DEVICE static int own_pixel() { return arch::lane_index(); }

  TILETUNE_DEVICE void add(const unsigned char* window, const int (&chunk_offsets)[Config::turns],
                           const unsigned char* y) {
    tile::Line<float, 4> right[lines];
    TILETUNE_UNROLL
    for (int j = 0; j < lines; ++j) {
      right[j] = tile::load_line<4>(reinterpret_cast<const float*>(y) + (4 * j));
    }
    TILETUNE_UNROLL
    for (int i = 0; i < Config::turns; ++i) {
      const tile::Line<float, 4> left = tile::load_line<4>(reinterpret_cast<const float*>(window + chunk_offsets[i]));
      TILETUNE_UNROLL
      for (int j = 0; j < 4 * lines; ++j) {
        tile::Line<float, 4>& sums = sums_[(4 * i) + (j / lines)][j % lines];
        sums = tile::multiply_add(tile::Line<float, 4>::splat(left.at[j / lines]), right[j % lines], sums);
      }
    }
  }

  TILETUNE_DEVICE void write(float* part, Index pitch) const {
    TILETUNE_UNROLL
    for (int i = 0; i < 4 * Config::turns * lines; ++i) {
      const auto over_lanes = [](float sum) {
        TILETUNE_UNROLL
        for (int distance = plane_size / 2; distance > 0; distance /= 2) {
          sum += __shfl_xor_sync(whole_plane, sum, distance);
        }
        return sum;
      };
      const tile::Line<float, 4> total = tile::lanewise(over_lanes, sums_[i / lines][i % lines]);
      if (arch::lane_index() == 0) {
        tile::store_line(part + (i / lines * pitch) + (i % lines * 4), total);
      }
    }
  }

 private:
  tile::Line<float, 4> sums_[4 * Config::turns][lines] = {};
};

/// The parts lie as [sharer, groups of a slab, chunk, channel, column].
template <class Config>
TILETUNE_KERNEL(Config::planes* plane_size, 1)
patch_gradient(const typename Config::Input* x, const typename Config::Input* y, const typename Config::Input* /*bias*/,
               float* parts, const __grid_constant__ PatchJob job) {
  using Input = typename Config::Input;
  using Sums = Choice<sizeof(Input) == 2, TensorGradientSums<Config>, FmaGradientSums<Config>>;
  const Window& window = job.window;
  const Slab slab(job, arch::cube_index());
  const Phase phase = phase_of<false>(window, 0);
  const int first_column = slab.column_slab * Config::columns;
  const int buffer_bytes = job.source.bytes() + job.target.bytes();

  int* pixel_offsets = reinterpret_cast<int*>(arch::shared_memory() + (2 * buffer_bytes));
  arch::for_each_index(job.target.count,
                       [&](Index i) { pixel_offsets[i] = pixel_offset(job, phase, static_cast<int>(i)); });
  const int first_chunk =
      (slab.chunk_slab * job.chunks) + (arch::plane_index() * Config::turns * Sums::chunks_per_turn);
  int chunk_offsets[Config::turns];
  TILETUNE_UNROLL
  for (int i = 0; i < Config::turns; ++i) {
    chunk_offsets[i] =
        Chunk(job, phase, first_chunk + (i * Sums::chunks_per_turn) + Sums::own_chunk()).offset(job, phase);
  }

  const auto stage = [&](unsigned char* to, const Pixel& corner) {
    stage_source<Config::source_lines>(to, x, job, phase, slab, corner);
    Cutout<Input> cutout{.first = y + (corner.image * window.target.outer) + (slab.group * window.target.group) +
                                  (first_column * window.target.channel),
                         .channel_stride = window.target.channel,
                         .channels = (job.merged * window.outs) - first_column};
    TILETUNE_UNROLL
    for (int a = 0; a < 3; ++a) {
      cutout.origin[a] = corner.at[a];
      cutout.extents[a] = window.axes[a].target;
      cutout.strides[a] = window.axes[a].target_stride;
    }
    stage_patch<Config::target_lines>(to + job.source.bytes(), job.target, cutout);
  };
  Sums sums;
  for_each_box(job, slab, arch::shared_memory(), buffer_bytes, stage,
               [&](const unsigned char* staged, const Pixel& /*corner*/) {
                 for (int pixel = Sums::own_pixel(); pixel < job.target.count; pixel += Sums::pixels) {
                   sums.add(staged + pixel_offsets[pixel], chunk_offsets,
                            staged + job.source.bytes() + (pixel * job.target.pixel_bytes()));
                 }
               });

  const Index pitch = job.column_slabs * Config::columns;
  const Index part = (Index{slab.sharer} * (window.groups / job.merged)) + (slab.group / job.merged);
  sums.write(
      parts + (((part * job.chunk_slabs * job.chunks) + first_chunk) * (16 / sizeof(Input)) * pitch) + first_column,
      pitch);
}

}  // namespace tiletune::conv
