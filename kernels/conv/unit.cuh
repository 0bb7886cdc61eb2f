#pragma once

#include "kernels/conv/window.cuh"
#include "kernels/tile/partitioning.cuh"
#include "kernels/tile/register_block.cuh"

// Any convolution as one contraction on the tile layer. A weight gradient is a convolution too, whose taps are the
// pixels of y and whose images are the channels of x, so the host describes it as such. A depthwise layer differs only
// in its projection: the source uses the axis of the lines too, which makes that a batch axis.
namespace tiletune::conv {

/// An item is a split, a phase and a group. The last four are contracted.
enum UnitAxis : unsigned char { Item, Image, Z, Y, X, Out, TapZ, TapY, TapX, In };

using UnitPoint = tile::Point<10>;

struct UnitJob {
  Window window;
  /// Each contracted axis is cut into so many intervals of this length, and each combination has its own target.
  int splits[4];
  int split_lengths[4];
  Index split_stride;
  /// From the weights of one register block's columns to those of the next.
  Index panel_stride;
  /// The source's stride along a batch axis.
  Index batch_stride;
  Index bias_group_stride;

  [[nodiscard]] constexpr Index split_count() const { return Index{splits[0]} * splits[1] * splits[2] * splits[3]; }

  [[nodiscard]] constexpr UnitPoint space() const {
    const auto targets = [&](int i) { return ceil_div(window.axes[i].target, window.axes[i].phases); };
    return {split_count() * window.phases() * window.groups,
            window.batch,
            targets(0),
            targets(1),
            targets(2),
            window.outs,
            1,
            1,
            1,
            1};
  }
};

/// A register block, and how many of them a cube has along each axis.
struct UnitCut {
  bool rows_are_images;
  int rows;
  int columns;
  int images;
  int down;
  int along;
  int across;
};

constexpr tile::Partitioning<10> unit_partitioning(const UnitCut& cut) {
  return tile::Partitioning<10>()
      .leaf(Item, 1)
      .leaf(Image, cut.rows_are_images ? cut.rows : 1)
      .leaf(Z, 1)
      .leaf(Y, 1)
      .leaf(X, cut.rows_are_images ? 1 : cut.rows)
      .leaf(Out, cut.columns)
      .distributed(Image, cut.images)
      .distributed(Y, cut.down)
      .distributed(X, cut.along)
      .distributed(Out, cut.across);
}

/// The first tap at which the window of a target is at or past `position` in the source, within [begin, end].
TILETUNE_DEVICE int tap_reaching(const Axis& axis, Index target, int position, int begin, int end) {
  const int distance = greatest(position + axis.padding - (static_cast<int>(target) * axis.stride), 0);
  return least(greatest(axis.dilation == 1 ? distance : ceil_div(distance, axis.dilation), begin), end);
}

/// Writes a block, less the rows before `first`, which the block before it has written.
template <class Config, int RowAxis, class View>
struct BlockSink {
  [[nodiscard]] TILETUNE_DEVICE bool has_lines(const UnitPoint& corner, const UnitPoint& last) const {
    return Config::c_lines && corner[RowAxis] >= first && view.holds(corner, last);
  }

  template <bool Masked, int Width>
  TILETUNE_DEVICE void write(const UnitPoint& at, tile::Line<float, Width> sums) const {
    if constexpr (Config::bias) {
      sums =
          sums + tile::project(bias, tile::dimension(tile::axis<Out>(), window.outs, tile::Extent(window.bias_stride)))
                     .template load<Out, Width, Masked>(at);
    }
    if constexpr (!Masked) {
      tile::store_line(view.address(at), sums);
    } else if (at[RowAxis] >= first) {
      view.template store<Out>(at, sums);
    }
  }

  View view;
  Index first;
  const typename Config::Input* bias;
  const Window& window;
};

template <class Config>
TILETUNE_KERNEL(128, 1)
unit(const typename Config::Source* source, const typename Config::Weight* weights, const typename Config::Input* bias,
     typename Config::Output* target, const __grid_constant__ UnitJob job) {
  using tile::axis, tile::dimension, tile::Extent;
  constexpr tile::Boundary none = tile::Boundary::none;
  constexpr int columns = Config::lines * Config::line;
  constexpr int row_axis = Config::rows_are_images ? Image : X;
  constexpr auto partitioning = unit_partitioning(
      {Config::rows_are_images, Config::rows, columns, Config::images, Config::down, Config::along, Config::across});
  const Window& window = job.window;

  const auto item = static_cast<int>(partitioning.cube_origin(job.space(), arch::cube_index())[Item]);
  const int group = item % window.groups;
  const Phase phase = phase_of<Config::transposed>(window, item / window.groups % window.phases());
  const int split = item / window.groups / window.phases();
  const Axis& z = phase.axes[0];
  const Axis& y = phase.axes[1];
  const Axis& x = phase.axes[2];
  int begin[4];
  int end[4];
  TILETUNE_UNROLL
  for (int i = 0, rest = split; i < 4; ++i) {
    begin[i] = rest % job.splits[i] * job.split_lengths[i];
    end[i] = least(begin[i] + job.split_lengths[i], i < 3 ? phase.axes[i % 3].taps : window.ins);
    rest /= job.splits[i];
  }

  // Along z and y the taps are cut to those inside, so only x has a boundary.
  const auto lhs =
      tile::project(source + (group * window.source.group),
                    dimension<tile::Boundary::clamp>(axis<Image>(), window.batch, Extent(window.source.outer)),
                    dimension<none>(axis<Z>(Extent(z.stride)) + axis<TapZ>(Extent(z.dilation)), 0,
                                    Extent(z.source_stride), -z.padding),
                    dimension<none>(axis<Y>(Extent(y.stride)) + axis<TapY>(Extent(y.dilation)), 0,
                                    Extent(y.source_stride), -y.padding),
                    dimension(axis<X>(Extent(x.stride)) + axis<TapX>(Extent(x.dilation)), x.source,
                              Extent(x.source_stride), -x.padding),
                    dimension<none>(axis<In>(), 0, Extent(window.source.channel)),
                    dimension<Config::batched ? tile::Boundary::zero : none>(
                        axis<Out>(Extent<Config::batched ? 1 : 0>()), window.outs,
                        Extent<Config::source_lines ? 1 : tile::dynamic>(job.batch_stride)));
  const auto panels = tile::project(
      weights + phase.weight_offset + (group * window.weights.group),
      dimension<none>(axis<TapZ>(), 0, Extent(z.tap_stride)), dimension<none>(axis<TapY>(), 0, Extent(y.tap_stride)),
      dimension<none>(axis<TapX>(), 0, Extent(x.tap_stride)),
      dimension<none>(axis<In>(), 0, Extent(window.weights.channel)), dimension<none>(axis<Out>(), 0, Extent<1>()));
  const auto view = tile::project(
      target + phase.target_offset + (group * window.target.group) + (split * job.split_stride),
      dimension(axis<Image>(), window.batch, Extent(window.target.outer)),
      dimension<none>(axis<Z>(), 0, Extent(z.target_stride)), dimension<none>(axis<Y>(), 0, Extent(y.target_stride)),
      dimension(axis<X>(), x.target, Extent(x.target_stride)),
      dimension(axis<Out>(), window.outs, Extent<Config::c_lines ? 1 : tile::dynamic>(window.target.channel)));

  partitioning.for_each_leaf(job.space(), [&](const UnitPoint& leaf) {
    if (leaf[Z] >= z.target || leaf[Y] >= y.target || leaf[X] >= x.target) {
      return;
    }
    auto rhs = panels;
    rhs.data += (leaf[Out] / columns * job.panel_stride) - leaf[Out];
    // A ragged last block steps back, so that its rows need no mask.
    const int span = Config::rows_are_images ? 1 : Config::rows;
    const Index left = greatest(least(leaf[X], x.target - span), 0);
    const UnitPoint corner = leaf.with(X, left)
                                 .with(TapZ, tap_reaching(z, leaf[Z], 0, begin[0], end[0]))
                                 .with(TapY, tap_reaching(y, leaf[Y], 0, begin[1], end[1]))
                                 .with(In, begin[3]);
    const UnitPoint far = leaf.with(TapZ, tap_reaching(z, leaf[Z], z.source, begin[0], end[0]))
                              .with(TapY, tap_reaching(y, leaf[Y], y.source, begin[1], end[1]))
                              .with(In, end[3]);
    // The taps along x come in three runs: inside for only the later rows, for all, and for only the earlier ones.
    const int all_from = tap_reaching(x, left, 0, begin[2], end[2]);
    const int all_to = tap_reaching(x, left + span - 1, x.source, all_from, end[2]);
    const int first_tap = tap_reaching(x, left + span - 1, 0, begin[2], end[2]);
    const int last_tap = tap_reaching(x, left, x.source, all_to, end[2]);

    tile::RegisterBlock<row_axis, Config::rows, Out, Config::lines, Config::line> block;
    TILETUNE_NO_UNROLL
    for (int from = first_tap; from < last_tap;) {
      const int to = from < all_from ? all_from : (from < all_to ? all_to : last_tap);
      if constexpr (Config::taps_innermost) {
        block.template contract<Config::depth, In, TapZ, TapY, TapX>(lhs, rhs, corner.with(TapX, from),
                                                                     far.with(TapX, to));
      } else {
        block.template contract<Config::depth, TapZ, TapY, TapX, In>(lhs, rhs, corner.with(TapX, from),
                                                                     far.with(TapX, to));
      }
      from = to;
    }
    block.drain(corner, BlockSink<Config, row_axis, decltype(view)>{view, leaf[row_axis],
                                                                    bias + (group * job.bias_group_stride), window});
  });
}

}  // namespace tiletune::conv
