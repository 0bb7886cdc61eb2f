#pragma once

#include "kernels/conv/box_job.cuh"
#include "kernels/matmul/wgmma_cube.cuh"

// Convolution on matmul's wgmma cube. A panel's 64 rows are a box of pixels, which TMA loads once for each tap,
// with zeros where it hangs over the edge.
namespace tiletune::conv {

TILETUNE_DEVICE void load_source(const BoxJob& job, void* to, const arch::TensorMap* map, const Pixel& target,
                                 const int (&taps)[3], int channel, arch::Barrier* barrier) {
  const auto at = [&](int a) {
    return (target.at[a] * job.axes[a].stride) + (taps[a] * job.axes[a].dilation) - job.axes[a].padding;
  };
  arch::load_box(to, map, {channel, at(2), at(1), at(0), target.image}, barrier);
}

/// A tile of [boxes of pixels, outs], over the depth [taps, slices].
template <class Config>
struct WindowBoxes {
  static constexpr int panels = Config::rows / matmul::panel_rows;
  static constexpr int slice = matmul::panel_row_bytes / sizeof(typename Config::Input);

  TILETUNE_DEVICE WindowBoxes(const matmul::Maps& maps, const BoxJob& job, const typename Config::Input* bias,
                              u32 index)
      : maps_(maps),
        job_(job),
        bias_(bias),
        left_(take(index, job.tiles_across) * Config::columns),
        first_box_(static_cast<int>(index) * panels) {}

  [[nodiscard]] TILETUNE_DEVICE int steps() const {
    return job_.axes[0].taps * job_.axes[1].taps * job_.axes[2].taps * job_.slices;
  }

  TILETUNE_DEVICE void load_next(unsigned char* a, unsigned char* b, arch::Barrier* barrier) {
    TILETUNE_UNROLL
    for (int i = 0; i < panels; ++i) {
      load_source(job_, a + (i * matmul::panel_bytes), maps_.a, job_.corner(first_box_ + i), taps_, slice_ * slice,
                  barrier);
    }
    const auto tap = [&](int axis) { return job_.first_taps[axis] + (taps_[axis] * job_.tap_steps[axis]); };
    arch::load_box(b, maps_.b, {slice_ * slice, tap(2), tap(1), tap(0), left_}, barrier);
    if (wraps(slice_, job_.slices) && wraps(taps_[2], job_.axes[2].taps) && wraps(taps_[1], job_.axes[1].taps)) {
      ++taps_[0];
    }
  }

  [[nodiscard]] TILETUNE_DEVICE tile::Line<float, 2> biased(int /*row*/, int column, tile::Line<float, 2> pair) const {
    TILETUNE_UNROLL
    for (int i = 0; i < (Config::bias ? 2 : 0); ++i) {
      // With a stride known at compile time, the addresses take one register pair and not one for each column.
      const typename Config::Input* own = bias_ + ((Index{left_} + column + i) * Config::bias_stride);
      pair.at[i] += tile::load_line_if<1>(column + i < job_.outs - left_, own).at[0];
    }
    return pair;
  }

  TILETUNE_DEVICE void store(const unsigned char* panel, int row, int column) const {
    const Pixel corner = job_.corner(first_box_ + (row / matmul::panel_rows));
    arch::store_box(panel, maps_.c, {left_ + column, corner.at[2], corner.at[1], corner.at[0], corner.image});
  }

 private:
  TILETUNE_DEVICE static bool wraps(int& counter, int count) {
    counter = counter + 1 == count ? 0 : counter + 1;
    return counter == 0;
  }

  matmul::Maps maps_;
  const BoxJob& job_;
  const typename Config::Input* bias_;
  int left_;
  int first_box_;
  int slice_ = 0;
  int taps_[3] = {};
};

/// A tile of a weight gradient, [outs, taps × slices], over a split of the boxes.
template <class Config>
struct GradientBoxes {
  static constexpr int panels = Config::columns / matmul::panel_rows;

  TILETUNE_DEVICE GradientBoxes(const matmul::Maps& maps, const BoxJob& job, const typename Config::Input* /*bias*/,
                                u32 index)
      : maps_(maps),
        job_(job),
        left_(take(index, job.tiles_across) * Config::columns),
        top_(take(index, job.tiles_down) * Config::rows),
        split_(static_cast<int>(index)),
        next_box_(split_ * job.split_boxes) {
    // A panel past the last tap loads another tap's pixels, and is never stored.
    TILETUNE_UNROLL
    for (int i = 0; i < panels; ++i) {
      u32 rest = (left_ / matmul::panel_rows) + i;
      channels_[i] = take(rest, job.slices) * matmul::panel_rows;
      TILETUNE_UNROLL
      for (int a = 2; a >= 0; --a) {
        taps_[i][a] = take(rest, job.axes[a].taps);
      }
    }
  }

  [[nodiscard]] TILETUNE_DEVICE int steps() const {
    return least(job_.split_boxes, job_.box_count - (split_ * job_.split_boxes));
  }

  TILETUNE_DEVICE void load_next(unsigned char* a, unsigned char* b, arch::Barrier* barrier) {
    const Pixel corner = job_.corner(next_box_++);
    TILETUNE_UNROLL
    for (int row = 0; row < Config::rows; row += matmul::panel_rows) {
      arch::load_box(a + (row * matmul::panel_row_bytes), maps_.a,
                     {top_ + row, corner.at[2], corner.at[1], corner.at[0], corner.image}, barrier);
    }
    TILETUNE_UNROLL
    for (int i = 0; i < panels; ++i) {
      load_source(job_, b + (i * matmul::panel_bytes), maps_.b, corner, taps_[i], channels_[i], barrier);
    }
  }

  [[nodiscard]] TILETUNE_DEVICE tile::Line<float, 2> biased(int /*row*/, int /*column*/,
                                                            tile::Line<float, 2> pair) const {
    return pair;
  }

  TILETUNE_DEVICE void store(const unsigned char* panel, int row, int column) const {
    arch::store_box(panel, maps_.c, {left_ + column, top_ + row, split_});
  }

 private:
  matmul::Maps maps_;
  const BoxJob& job_;
  int left_;
  int top_;
  int split_;
  int next_box_;
  int channels_[panels];
  int taps_[panels][3];
};

template <class Config>
struct BoxTiles : matmul::Maps {
  [[nodiscard]] TILETUNE_DEVICE u32 count() const { return job.tiles_across * job.tiles_down * job.splits; }

  [[nodiscard]] TILETUNE_DEVICE auto at(u32 index) const {
    if constexpr (Config::a_depth_major) {
      return WindowBoxes<Config>(*this, job, bias, index);
    } else {
      return GradientBoxes<Config>(*this, job, bias, index);
    }
  }

  const BoxJob& job;
  const typename Config::Input* bias;
};

template <class Config>
TILETUNE_KERNEL(Config::units, Config::residents)
wgmma(const typename Config::Input* bias, const __grid_constant__ BoxJob job,
      const __grid_constant__ arch::TensorMap map_a, const __grid_constant__ arch::TensorMap map_b,
      const __grid_constant__ arch::TensorMap map_c) {
  const BoxTiles<Config> tiles{{&map_a, &map_b, &map_c}, job, bias};
  matmul::WgmmaCube<Config, BoxTiles<Config>>(tiles).run();
}

}  // namespace tiletune::conv
