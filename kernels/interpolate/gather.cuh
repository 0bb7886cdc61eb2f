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
/// where the channels allow it, and a piece for each lane with 1, 3 or 19 channels. The first `Config::held` weights of
/// each piece stay in registers.
template <class Config>
class Gather {
 public:
  using Values = tile::Line<float, Config::line>;
  using Offset = Choice<Config::far, Index, int>;

  template <class Columns>
  TILETUNE_DEVICE Gather(const Columns& columns, int element, int depth, const Strides& strides)
      : column_stride_(static_cast<Offset>(strides.column)) {
    int column = element / depth;
    int channel = element % depth;
    TILETUNE_UNROLL
    for (Piece& piece : pieces_) {
      piece.band = columns[column];
      piece.offset = (piece.band.first * column_stride_) + (channel * static_cast<Offset>(strides.channel));
      TILETUNE_UNROLL
      for (int tap = 0; tap < Config::held; ++tap) {
        piece.weights[tap] = tap < piece.band.count ? piece.band.weights[tap] : 0;
      }
      channel += Config::piece;
      column += channel == depth ? 1 : 0;
      channel = channel == depth ? 0 : channel;
    }
  }

  /// `load(inside, offset)` gives a piece of the source row, or zeros.
  template <class Load>
  TILETUNE_DEVICE Values filter(Load load) const {
    Values line;
    TILETUNE_UNROLL
    for (int i = 0; i < Config::line / Config::piece; ++i) {
      const Piece& piece = pieces_[i];
      tile::Line<float, Config::piece> sum{};
      TILETUNE_UNROLL
      for (int tap = 0; tap < Config::held; ++tap) {
        const auto term = load(tap < piece.band.count, piece.offset + (tap * column_stride_));
        if (Config::taps == 1 && tap == 0) {
          sum = term;
        } else {
          add_weighted(sum, piece.weights[tap], term);
        }
      }
      for (int tap = Config::held; Config::longer && tap < piece.band.count; ++tap) {
        add_weighted(sum, piece.band.weights[tap], load(true, piece.offset + (tap * column_stride_)));
      }
      TILETUNE_UNROLL
      for (int lane = 0; lane < Config::piece; ++lane) {
        line.at[(i * Config::piece) + lane] = sum.at[lane];
      }
    }
    return line;
  }

  /// From a row in global memory, or zeros.
  TILETUNE_DEVICE Values filter_if(bool wanted, const typename Config::Source* row) const {
    return filter(
        [&](bool inside, Offset offset) { return tile::load_line_if<Config::piece>(wanted && inside, row + offset); });
  }

 private:
  struct Piece {
    Band band;
    Offset offset;
    float weights[Config::held];
  };

  Offset column_stride_;
  Piece pieces_[Config::line / Config::piece];
};

}  // namespace tiletune::interpolate
