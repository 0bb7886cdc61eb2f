#pragma once

#include "kernels/interpolate/job.cuh"
#include "kernels/tile/line_io.cuh"

// On a GPU, each unit keeps one line of the flattened target row, and walks down the rows of its tile.
namespace tiletune::interpolate {

template <int Width>
TILETUNE_DEVICE void add_weighted(tile::Line<float, Width>& sum, float weight, const tile::Line<float, Width>& term) {
  sum = tile::multiply_add(tile::Line<float, Width>::splat(weight), term, sum);
}

/// Where a unit stands in its tile. The idle ones get a real place, so that they need no branch before a store.
template <class Config>
struct Seat {
  TILETUNE_DEVICE Seat(const Job& job, const Tile& tile)
      : layer(arch::unit_index() / job.team),
        member(arch::unit_index() % job.team),
        has_image(layer < tile.images.count),
        has_line(has_image && member * Config::line < tile.elements.count),
        image(tile.images.first + (has_image ? layer : 0)),
        element(tile.elements.first + (has_line ? member * Config::line : 0)) {}

  int layer;
  int member;
  bool has_image;
  bool has_line;
  int image;
  int element;
};

/// Filters one line across the columns of any source row. A line is made of pieces, each within one pixel: one piece
/// where the channels allow it, and a piece for each lane with 1, 3 or 19 channels.
///
/// Each band is padded with zeros to `Config::held` weights, which stay in registers, so that no load needs a mask.
/// Bands too long for that have a `held` of 0.
template <class Config, bool FromShared = false>
class Gather {
 public:
  using Values = tile::Line<float, Config::line>;
  using Columns = Bands<Config::taps, Config::gradient>;
  using Element = Choice<FromShared, float, typename Config::Source>;

  /// The image has `extent` columns.
  TILETUNE_DEVICE Gather(const Element* image, Index row_stride, int extent, const Columns& columns, u32 element)
      : image_(image), row_stride_(static_cast<Offset>(row_stride)), columns_(columns), element_(element) {
    TILETUNE_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      const Band band = band_of(piece);
      const int first = least(band.first, extent - Config::held);
      offsets_[piece] = offset_of(piece, first);
      is_padded_ = is_padded_ || band.count < Config::held;
      TILETUNE_UNROLL
      for (int i = 0; i < Config::held; ++i) {
        const int tap = first + i - band.first;
        weights_[piece][i] = tap >= 0 && tap < band.count ? band.weights[tap] : 0;
      }
    }
  }

  /// The columns that are read, padding included.
  static TILETUNE_DEVICE Span reads(const Columns& columns, int extent) {
    const int first = least(columns.sources().first, extent - Config::held);
    const int last_band = columns[columns.targets().end() - 1].first;
    return {first, least(greatest(columns.sources().end(), last_band + Config::held), extent) - first};
  }

  /// Gives zeros unless `wanted`. An infinity under the padding makes a NaN: see `doubts`.
  TILETUNE_DEVICE Values filter_quickly(int row, bool wanted = true) const {
    if constexpr (Config::held == 0) {
      return wanted ? filter_exactly(row) : Values{};
    }
    Values line{};
    TILETUNE_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      const Element* first = image_ + ((row * row_stride_) + offsets_[piece]);
      Piece sum{};
      TILETUNE_UNROLL
      for (int tap = 0; tap < Config::held; ++tap) {
        add_weighted(sum, weights_[piece][tap], load(wanted, first + (tap * column_stride)));
      }
      place(line, piece, sum);
    }
    return line;
  }

  /// Whether a sum of quick results must be made again from exact ones.
  [[nodiscard]] TILETUNE_DEVICE bool doubts(const Values& sum) const {
    float total = 0;
    TILETUNE_UNROLL
    for (const float lane : sum.at) {
      total += lane;
    }
    return (Config::gradient || Config::taps > 1) && is_padded_ && total != total;
  }

  TILETUNE_DEVICE Values filter_exactly(int row) const {
    Values line{};
    TILETUNE_NO_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      Piece sum{};
      const Band band = band_of(piece);
      TILETUNE_NO_UNROLL
      for (int tap = 0; tap < band.count; ++tap) {
        add_weighted(sum, band.weights[tap],
                     load(true, image_ + ((row * row_stride_) + offset_of(piece, band.first + tap))));
      }
      place(line, piece, sum);
    }
    return line;
  }

  TILETUNE_DEVICE Values filter(int row) const {
    const Values quick = filter_quickly(row);
    return doubts(quick) ? filter_exactly(row) : quick;
  }

 private:
  using Offset = Choice<Config::far, Index, int>;
  using Piece = tile::Line<float, Config::piece>;

  static constexpr int pieces = Config::line / Config::piece;
  static constexpr Offset column_stride = Config::column_stride;

  [[nodiscard]] TILETUNE_DEVICE Band band_of(int piece) const {
    return columns_[(element_ + (piece * Config::piece)) / Config::depth];
  }

  [[nodiscard]] TILETUNE_DEVICE Offset offset_of(int piece, int column) const {
    const int channel = (element_ + (piece * Config::piece)) % Config::depth;
    return (column * column_stride) + (channel * Offset{Config::channel_stride});
  }

  static TILETUNE_DEVICE Piece load(bool wanted, const Element* from) {
    return FromShared ? tile::load_line<Config::piece>(from) : tile::load_line_if<Config::piece>(wanted, from);
  }

  /// Without an index into registers, which a rolled loop could not have.
  static TILETUNE_DEVICE void place(Values& line, int piece, const Piece& sum) {
    TILETUNE_UNROLL
    for (int lane = 0; lane < Config::line; ++lane) {
      line.at[lane] = lane / Config::piece == piece ? sum.at[lane % Config::piece] : line.at[lane];
    }
  }

  const Element* image_;
  Offset row_stride_;
  Columns columns_;
  u32 element_;
  bool is_padded_ = false;
  Offset offsets_[pieces];
  float weights_[pieces][greatest(Config::held, 1)];
};

}  // namespace tiletune::interpolate
