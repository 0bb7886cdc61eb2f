#pragma once

#include "kernels/arch/mma.cuh"
#include "kernels/depthwise/banded_job.cuh"
#include "kernels/tile/projection.cuh"

// Large 16-bit windows on tensor cores. One row of taps, slid along a row of sources, is a product with a banded
// matrix whose diagonals are those taps. A plane takes one channel, and adds one such product for each row of taps.
namespace tiletune::depthwise {

template <class Config>
class Banded {
  using Input = typename Config::Input;

  static constexpr BandedLayout layout() {
    return {Config::rows, Config::columns, Config::tap_rows, Config::tap_columns, Config::lead};
  }

  static constexpr int units = Config::planes * plane_size;
  /// Channels move between the layouts eight at a time.
  static constexpr int octets = Config::planes / 8;
  static constexpr int words = layout().words();

 public:
  TILETUNE_DEVICE Banded(const BandedJob& job, const Input* source, const Input* taps)
      : job_(job),
        source_(source),
        taps_(taps),
        shared_(reinterpret_cast<u32*>(arch::shared_memory())),
        slab_(static_cast<int>(arch::cube_index() % job.slabs) * Config::planes),
        tile_(job.tiles.pixel(static_cast<int>(arch::cube_index() / job.slabs))) {}

  TILETUNE_DEVICE void add_terms() {
    for_each_term([&](const conv::Pixel& box) { add_term(box); });
  }

  TILETUNE_DEVICE void write(const Input* bias, typename Config::Output* target) {
    constexpr int pitch = layout().sum_pitch();
    const int channel = slab_ + arch::plane_index();
    const float start =
        tile::load_line_if<1>(Config::bias && channel < job_.channels, bias + (channel * job_.bias_stride)).at[0];
    float total = 0;
    float* sheet = reinterpret_cast<float*>(shared_) + (arch::plane_index() * words);
    float* own = sheet + (arch::lane_index() / 4 * pitch) + (arch::lane_index() % 4 * 2);
    TILETUNE_UNROLL
    for (int row = 0; row < Config::rows / 8; ++row) {
      TILETUNE_UNROLL
      for (int column = 0; column < Config::columns / 8; ++column) {
        const float* pair = sums_[row / 2][column] + (row % 2 * 2);
        tile::store_line<float, 2>(own + (8 * ((row * pitch) + column)), {pair[0] + start, pair[1] + start});
        total += pair[0] + pair[1];
      }
    }
    // A band's zeros turn an infinity into NaN, even outside its window. A plane that meets NaN starts again.
    if (__any_sync(whole_plane, is_nan(total)) && channel < job_.channels) {
      __syncwarp();
      TILETUNE_NO_UNROLL
      for (int i = arch::lane_index(); i < Config::rows * Config::columns; i += plane_size) {
        sheet[(i / Config::columns * pitch) + (i % Config::columns)] =
            start + plain_sum(channel, i / Config::columns, i % Config::columns);
      }
    }
    arch::sync_cube();
    for (int i = arch::unit_index(); i < Config::rows * Config::columns * octets; i += units) {
      write_pixel(target, i / octets / Config::columns, i / octets % Config::columns, i % octets * 8);
    }
  }

 private:
  /// The part of a sheet that is staged, whose corner may lie in the padding.
  struct Cutout {
    const Input* data;
    const Sheets& sheets;
    int top;
    int left;
    int column_from;  ///< Columns outside these read as zeros.
    int column_to;
  };

  template <class Visit>
  TILETUNE_DEVICE void for_each_term(Visit visit) const {
    const int first = tile_.image * job_.terms_per_cube;
    for (int term = first; term < least(first + job_.terms_per_cube, job_.terms); ++term) {
      visit(job_.boxes.pixel(term));
    }
  }

  /// One of the tile's sums, from the operands themselves.
  [[nodiscard]] TILETUNE_DEVICE float plain_sum(int channel, int row, int column) const {
    const int top = (tile_.at[1] * Config::rows) + row - job_.top;
    const int left = (tile_.at[2] * Config::columns) + column - job_.left;
    float sum = 0;
    for_each_term([&](const conv::Pixel& box) {
      TILETUNE_NO_UNROLL
      for (int i = 0; i < Config::tap_rows * Config::tap_columns; ++i) {
        const int y = (box.at[1] * Config::tap_rows) + (i / Config::tap_columns);
        const int x = (box.at[2] * Config::tap_columns) + (i % Config::tap_columns);
        if (job_.taps.has(y, x) && job_.source.has(top + y, left + x)) {
          sum += widen(source_[job_.source.offset(box.image, channel, top + y, left + x)]) *
                 widen(taps_[job_.taps.offset(box.image, channel, y, x)]);
        }
      }
    });
    return sum;
  }

  TILETUNE_DEVICE void add_term(const conv::Pixel& box) {
    constexpr BandedLayout shape = layout();
    const int tap_top = box.at[1] * shape.tap_rows;
    const int tap_left = box.at[2] * shape.tap_columns;
    const int top = (tile_.at[1] * shape.rows) + tap_top - job_.top;
    const int left = (tile_.at[2] * shape.columns) + tap_left - job_.left - shape.lead;
    // Only these rows of taps, and these chunks, meet more than the padding.
    const int row_from = greatest(1 - shape.rows - top, 0);
    const int row_to = least(least(job_.source.rows - top, job_.taps.rows - tap_top), shape.tap_rows);
    const int chunk_from = greatest(-left, 0) / 16;
    const int chunk_to = least(ceil_div(job_.source.columns - left, 16), shape.chunks());
    if (row_from >= row_to || chunk_from >= chunk_to) {
      return;
    }
    stage<Config::source_lines, shape.source_pitch()>({source_ + (box.image * job_.source.image_stride), job_.source,
                                                       top, left + (16 * chunk_from), 0, job_.source.columns},
                                                      8 * chunk_from, shape.source_rows(), 8 * (chunk_to - chunk_from));
    // A fragment holds two neighbouring taps. Those that start on an odd one come from the second table.
    for (int odd = 0; odd < 2; ++odd) {
      stage<Config::tap_lines, shape.tap_pitch()>(
          {taps_ + (box.image * job_.taps.image_stride), job_.taps, tap_top, tap_left - odd, tap_left,
           least(tap_left + shape.tap_columns, job_.taps.columns)},
          shape.source_words() + (odd * shape.table_words()), row_to, shape.tap_pitch());
    }
    arch::sync_cube();
    multiply(row_from, row_to, chunk_from, chunk_to);
    arch::sync_cube();
  }

  /// Eight channels of two neighbouring pixels.
  struct Pair {
    /// Hands each channel to its plane.
    TILETUNE_DEVICE void spread(u32* first) const {
      TILETUNE_UNROLL
      for (int channel = 0; channel < 8; ++channel) {
        const u32 low = pixels[0].at[channel / 2];
        const u32 high = pixels[1].at[channel / 2];
        first[channel * words] = channel % 2 == 0 ? (low & 0xFFFF) | (high << 16) : (low >> 16) | (high & 0xFFFF0000);
      }
    }

    arch::Words<16> pixels[2];
  };

  template <bool Lines>
  [[nodiscard]] TILETUNE_DEVICE Pair load_pair(const Cutout& from, bool wanted, int row, int column,
                                               int channel) const {
    const Sheets& sheets = from.sheets;
    Pair pair;
    TILETUNE_UNROLL
    for (int i = 0; i < 2; ++i) {
      const bool inside = wanted && static_cast<u32>(row) < static_cast<u32>(sheets.rows) &&
                          column + i >= from.column_from && column + i < from.column_to && channel < job_.channels;
      const Input* pixel = from.data + sheets.offset(0, channel, row, column + i);
      pair.pixels[i] = Lines
                           ? arch::load_words_if<16>(inside, pixel)
                           : arch::gather_words<16>(pixel, sheets.channel_stride, inside ? job_.channels - channel : 0);
    }
    return pair;
  }

  /// Stages `rows` × `pairs` pairs of pixels, from word `offset` of each plane's share on.
  template <bool Lines, int Pitch>
  TILETUNE_DEVICE void stage(const Cutout& from, int offset, int rows, int pairs) const {
    constexpr int in_flight = Lines ? 4 : 1;
    const int octet = arch::unit_index() % octets * 8;
    const int pair = arch::unit_index() / octets % pairs;
    const int first = arch::unit_index() / octets / pairs;
    const int step = units / octets / pairs;
    for (int row = first; first < step && row < rows; row += in_flight * step) {
      Pair loaded[in_flight];
      TILETUNE_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        const int own = row + (i * step);
        loaded[i] = load_pair<Lines>(from, own < rows, from.top + own, from.left + (2 * pair), slab_ + octet);
      }
      TILETUNE_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        if (const int own = row + (i * step); own < rows) {
          loaded[i].spread(shared_ + (octet * words) + offset + (own * Pitch) + pair);
        }
      }
    }
  }

  TILETUNE_DEVICE void multiply(int row_from, int row_to, int chunk_from, int chunk_to) {
    constexpr BandedLayout shape = layout();
    const int lane = arch::lane_index();
    const u32* own = shared_ + (arch::plane_index() * words);
    const int tap = (lane % 4 * 2) - (lane / 4) - shape.lead;
    const int word = (tap + 1) >> 1;
    const u32* table = own + shape.source_words() + ((tap & 1) * shape.table_words()) + word;
    const u32* rows = own + (lane % 16 * shape.source_pitch()) + (lane / 16 * 4);
    TILETUNE_NO_UNROLL
    for (int row = row_from; row < row_to; ++row) {
      u32 band[shape.diagonals()];
      TILETUNE_UNROLL
      for (int j = 0; j < shape.diagonals(); ++j) {
        band[j] = static_cast<u32>(word + (4 * j)) < shape.tap_pitch() ? table[(row * shape.tap_pitch()) + (4 * j)] : 0;
      }
      TILETUNE_UNROLL
      for (int chunk = 0; chunk < shape.chunks(); ++chunk) {
        if (chunk >= chunk_from && chunk < chunk_to) {
          multiply_chunk(rows + (row * shape.source_pitch()) + (8 * chunk), band, chunk);
        }
      }
    }
  }

  TILETUNE_DEVICE void multiply_chunk(const u32* rows, const u32* band, int chunk) {
    constexpr BandedLayout shape = layout();
    TILETUNE_UNROLL
    for (int down = 0; down < Config::rows / 16; ++down) {
      u32 sources[4];
      arch::load_matrices(sources, rows + (16 * down * shape.source_pitch()));
      TILETUNE_UNROLL
      for (int along = 0; along < Config::columns / 8; ++along) {
        const int j = (2 * chunk) - along;
        if (shape.has_diagonal(j) || shape.has_diagonal(j + 1)) {
          arch::mma<Input>(sums_[down][along], sources, shape.has_diagonal(j) ? band[j] : 0,
                           shape.has_diagonal(j + 1) ? band[j + 1] : 0);
        }
      }
    }
  }

  TILETUNE_DEVICE void write_pixel(typename Config::Output* target, int row, int column, int octet) const {
    const Sheets& sheets = job_.target;
    tile::Line<float, 8> line;
    TILETUNE_UNROLL
    for (int channel = 0; channel < 8; ++channel) {
      line.at[channel] = float_from(shared_[((octet + channel) * words) + (row * layout().sum_pitch()) + column]);
    }
    row += tile_.at[1] * Config::rows;
    column += tile_.at[2] * Config::columns;
    if (sheets.has(row, column)) {
      auto* pixel = target + sheets.offset(tile_.image, 0, row, column);
      const tile::Extent<Config::target_lines ? 1 : tile::dynamic> stride(sheets.channel_stride);
      tile::project(pixel, tile::dimension(tile::axis<0>(), job_.channels, stride))
          .template store<0>(tile::Point<1>{slab_ + octet}, line);
    }
  }

  const BandedJob& job_;
  const Input* source_;
  const Input* taps_;
  u32* shared_;
  int slab_;  ///< Its first channel.
  conv::Pixel tile_;
  float sums_[Config::rows / 16][Config::columns / 8][4] = {};
};

template <class Config>
TILETUNE_KERNEL(Config::planes* plane_size, 1)
banded(const typename Config::Input* source, const typename Config::Input* taps, const typename Config::Input* bias,
       typename Config::Output* target, const __grid_constant__ BandedJob job) {
  Banded<Config> cube(job, source, taps);
  cube.add_terms();
  cube.write(bias, target);
}

}  // namespace tiletune::depthwise
