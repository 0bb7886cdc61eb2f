#pragma once

#include "kernels/arch/mma.cuh"
#include "kernels/conv/patch_stage.cuh"
#include "kernels/conv/targets.cuh"

// The forward pass and the data gradient with the weights on chip. A patch of the source is loaded once, and each tap
// is only another offset into it.
namespace tiletune::conv {

/// On tensor cores. ldmatrix takes an address for each row, so any stride and dilation are free.
template <class Config>
class TensorPatchSums {
  using Input = typename Config::Input;
  static constexpr int tiles = Config::columns / 8;

 public:
  static constexpr int pixels = 16;
  static constexpr int chunks_per_step = 2;

  /// The weights lie as [step, tile, lane, 4]. Columns are dealt out so that a lane's sums are neighbouring channels.
  TILETUNE_DEVICE static void locate_weight(int index, int& chunk, int& channel, int& column) {
    const int lane = index / 4 % plane_size;
    const int tile = index / (4 * plane_size) % tiles;
    chunk = (index / (4 * plane_size * tiles) * 2) + (index / 2 % 2);
    channel = (lane % 4 * 2) + (index % 2);
    column = (lane / 8 * 2 * tiles) + (2 * tile) + (lane / 4 % 2);
  }

  TILETUNE_DEVICE void add(const unsigned char* patch, const int (&starts)[Config::turns], const int* chunk_offsets,
                           const Input* weights) {
    const int offset = chunk_offsets[arch::lane_index() / 16];
    u32 left[Config::turns][4];
    TILETUNE_UNROLL
    for (int i = 0; i < Config::turns; ++i) {
      arch::load_matrices(left[i], patch + starts[i] + offset);
    }
    TILETUNE_UNROLL
    for (int j = 0; j < tiles; ++j) {
      const arch::Words<8> right = arch::load_words<8>(weights + (((j * plane_size) + arch::lane_index()) * 4));
      TILETUNE_UNROLL
      for (int i = 0; i < Config::turns; ++i) {
        arch::mma<Input>(sums_[i][j], left[i], right.at[0], right.at[1]);
      }
    }
  }

  /// `writer(pixel)` returns a function that takes a column and a line.
  template <class Writer>
  TILETUNE_DEVICE void drain(Writer writer) const {
    constexpr int width = least(2 * tiles, 8);
    TILETUNE_UNROLL
    for (int half = 0; half < 2 * Config::turns; ++half) {
      const auto write = writer((8 * half) + (arch::lane_index() / 4));
      TILETUNE_UNROLL
      for (int first = 0; first < 2 * tiles; first += width) {
        tile::Line<float, width> line;
        TILETUNE_UNROLL
        for (int i = 0; i < width; ++i) {
          line.at[i] = sums_[half / 2][(first + i) / 2][(half % 2 * 2) + (i % 2)];
        }
        write((arch::lane_index() % 4 * 2 * tiles) + first, line);
      }
    }
  }

 private:
  float sums_[Config::turns][tiles][4] = {};
};

/// On FMA units. A lane has its own pixels, and all read the same weights.
template <class Config>
class FmaPatchSums {
  static constexpr int lines = Config::columns / 4;

 public:
  static constexpr int pixels = plane_size;
  static constexpr int chunks_per_step = 1;

  /// The weights lie as [chunk, channel, column].
  TILETUNE_DEVICE static void locate_weight(int index, int& chunk, int& channel, int& column) {
    chunk = index / Config::columns / 4;
    channel = index / Config::columns % 4;
    column = index % Config::columns;
  }

  TILETUNE_DEVICE void add(const unsigned char* patch, const int (&starts)[Config::turns], const int* chunk_offsets,
                           const float* weights) {
    const int offset = *chunk_offsets;
    tile::Line<float, 4> left[Config::turns];
    TILETUNE_UNROLL
    for (int i = 0; i < Config::turns; ++i) {
      left[i] = tile::load_line<4>(reinterpret_cast<const float*>(patch + starts[i] + offset));
    }
    TILETUNE_UNROLL
    for (int j = 0; j < 4 * lines; ++j) {
      const tile::Line<float, 4> right = tile::load_line<4>(weights + (4 * j));
      TILETUNE_UNROLL
      for (int i = 0; i < Config::turns; ++i) {
        sums_[i][j % lines] =
            tile::multiply_add(tile::Line<float, 4>::splat(left[i].at[j / lines]), right, sums_[i][j % lines]);
      }
    }
  }

  template <class Writer>
  TILETUNE_DEVICE void drain(Writer writer) const {
    TILETUNE_UNROLL
    for (int i = 0; i < Config::turns; ++i) {
      const auto write = writer((i * plane_size) + arch::lane_index());
      TILETUNE_UNROLL
      for (int j = 0; j < lines; ++j) {
        write(4 * j, sums_[i][j]);
      }
    }
  }

 private:
  tile::Line<float, 4> sums_[Config::turns][lines] = {};
};

template <class Config>
using PatchSums = Choice<sizeof(typename Config::Input) == 2, TensorPatchSums<Config>, FmaPatchSums<Config>>;

/// Lays out each slab's weights as its cubes will read them, with zeros between different groups.
template <class Config>
TILETUNE_KERNEL(256, 1)
pack_slabs(const typename Config::Input* weights, typename Config::Input* packed,
           const __grid_constant__ PatchJob job) {
  constexpr int line = 16 / sizeof(typename Config::Input);
  const Window& window = job.window;
  const int slab_size = job.chunks * line * Config::columns;
  u32 number = arch::cube_index();
  const int index = (take(number, ceil_div(slab_size, arch::unit_count())) * arch::unit_count()) + arch::unit_index();
  const Slab slab(job, number);
  const Phase phase = phase_of<Config::transposed>(window, slab.phase);
  int chunk_index = 0;
  int in = 0;
  int out = 0;
  PatchSums<Config>::locate_weight(index, chunk_index, in, out);
  const Chunk chunk(job, phase, chunk_index);
  in += chunk.line * line;
  out += slab.column_slab * Config::columns;

  const int member = in / window.ins;
  Index offset = phase.weight_offset + ((slab.group + member) * window.weights.group) +
                 (out % window.outs * window.weights.outer) + (in % window.ins * window.weights.channel);
  TILETUNE_UNROLL
  for (int a = 0; a < 3; ++a) {
    offset += chunk.taps[a] * phase.axes[a].tap_stride;
  }
  if (index < slab_size) {
    const bool exists = chunk.exists && member < job.merged && member == out / window.outs;
    packed[(Index{number} * slab_size) + index] = exists ? weights[offset] : typename Config::Input{};
  }
}

/// One sum from the operands themselves, for a channel that is counted across the groups.
template <class T>
TILETUNE_DEVICE float plain_sum(const T* source, const T* weights, const Window& window, const Phase& phase,
                                const Pixel& pixel, int channel) {
  source += (pixel.image * window.source.outer) + (channel / window.outs * window.source.group);
  weights += phase.weight_offset + (channel / window.outs * window.weights.group) +
             (channel % window.outs * window.weights.outer);
  float sum = 0;
  TILETUNE_NO_UNROLL
  for (int term = 0; term < phase.taps() * window.ins; ++term) {
    u32 rest = term;
    const int in = take(rest, window.ins);
    const T* value = source + (in * window.source.channel);
    const T* weight = weights + (in * window.weights.channel);
    bool inside = true;
    TILETUNE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const Axis& axis = phase.axes[a];
      const int tap = take(rest, axis.taps);
      const int at = (pixel.at[a] * axis.stride) + (tap * axis.dilation) - axis.padding;
      inside = inside && axis.has_source(at);
      value += at * axis.source_stride;
      weight += tap * axis.tap_stride;
    }
    sum += inside ? widen(*value) * widen(*weight) : 0;
  }
  return sum;
}

template <class Config>
TILETUNE_KERNEL(Config::planes* plane_size, 1)
patch(const typename Config::Input* source, const typename Config::Input* packed, const typename Config::Input* bias,
      typename Config::Output* target, const __grid_constant__ PatchJob job, const typename Config::Input* unpacked) {
  using Input = typename Config::Input;
  using Sums = PatchSums<Config>;
  constexpr int line = 16 / sizeof(Input);
  const Slab slab(job, arch::cube_index());
  const Phase phase = phase_of<Config::transposed>(job.window, slab.phase);
  const int slab_size = job.chunks * line * Config::columns;

  unsigned char* buffers = arch::shared_memory();
  auto* weights = reinterpret_cast<Input*>(buffers + (2 * job.source.bytes()));
  int* chunk_offsets = reinterpret_cast<int*>(weights + slab_size);
  packed += Index{arch::cube_index() % job.slabs()} * slab_size;
  arch::for_each_index(slab_size / line, [&](Index i) { arch::copy_async(weights + (i * line), packed + (i * line)); });
  arch::for_each_index(job.chunks,
                       [&](Index i) { chunk_offsets[i] = Chunk(job, phase, static_cast<int>(i)).offset(job, phase); });

  const int first_pixel = arch::plane_index() * Config::turns * Sums::pixels;
  int starts[Config::turns];
  TILETUNE_UNROLL
  for (int i = 0; i < Config::turns; ++i) {
    starts[i] = pixel_offset(job, phase, first_pixel + (i * Sums::pixels) + (arch::lane_index() % Sums::pixels));
  }
  const Targets<Config> targets(bias, target, job.window, phase, slab.group * job.window.outs,
                                job.merged * job.window.outs);
  const int chunks = phase.taps() * job.source.lines.value();

  for_each_box(
      job, slab, buffers, job.source.bytes(),
      [&](unsigned char* to, const Pixel& corner) {
        stage_source<Config::source_lines>(to, source, job, phase, slab, corner);
      },
      [&](const unsigned char* staged, const Pixel& corner) {
        Sums sums;
        for (int chunk = 0; chunk < chunks; chunk += Sums::chunks_per_step) {
          sums.add(staged, starts, chunk_offsets + chunk, weights + (chunk * line * Config::columns));
        }
        const int first_column = slab.column_slab * Config::columns;
        // The pixels past the box lie past the last image.
        const auto pixel_of = [&](int number) {
          const Pixel own = job.target.pixels.pixel(first_pixel + number);
          return Pixel{{corner.at[0] + own.at[0], corner.at[1] + own.at[1], corner.at[2] + own.at[2]},
                       own.image == 0 ? corner.image : job.window.batch};
        };
        float total = 0;
        sums.drain([&](int number) {
          return [&, address = targets.address(pixel_of(number))](int column, const auto& values) {
            total += Config::merges ? tile::sum_of_lanes(values) : 0;
            targets.write(address, first_column + column, values);
          };
        });
        // The zeros between groups turn an infinity in one into NaN in all. A plane that meets NaN starts again.
        if (Config::merges && __any_sync(whole_plane, is_nan(total))) {
          __syncwarp();
          const int columns = least((job.merged * job.window.outs) - first_column, Config::columns);
          TILETUNE_NO_UNROLL
          for (int i = arch::lane_index(); i < Config::turns * Sums::pixels * columns; i += plane_size) {
            const Pixel pixel = pixel_of(i / columns);
            const int column = first_column + (i % columns);
            if (auto* address = targets.address(pixel); address != nullptr) {
              const int channel = (slab.group * job.window.outs) + column;
              targets.template write<1>(address, column,
                                        {plain_sum(source, unpacked, job.window, phase, pixel, channel)});
            }
          }
        }
      });
}

}  // namespace tiletune::conv
