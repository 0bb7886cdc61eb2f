#pragma once

#include "kernels/conv/box_lookahead.cuh"
#include "kernels/conv/direct_job.cuh"

// What a DirectJob copies and lists. Each product is of a spot, which is a pixel or a line of them, and a term, which
// is a channel under a tap. The patch has its source at the sum of their offsets.
namespace tiletune::conv {

inline void clear(float* first, Index count) { __builtin_memset(first, 0, count * sizeof(float)); }

/// The terms of one phase's sums.
class Terms {
 public:
  Terms(const DirectJob& job, const Phase& phase)
      : job_(job),
        phase_(phase),
        tap_step_(job.taps_innermost != 0 ? 1 : job.window.ins),
        in_step_(job.taps_innermost != 0 ? phase.taps() : 1) {}

  [[nodiscard]] int count() const { return phase_.taps() * job_.window.ins; }

  void list(int* offsets) const {
    for (int tap = 0; tap < phase_.taps(); ++tap) {
      const int first = offset_of(tap);
      TILETUNE_NO_UNROLL
      for (int in = 0; in < job_.window.ins; ++in) {
        offsets[(tap * tap_step_) + (in * in_step_)] = first + (in * job_.patch.channel);
      }
    }
  }

  /// The copy of so many channels' weights into a panel, which has a row of `columns` for each term.
  [[nodiscard]] Runs to_panel(int outs, Index columns) const {
    Runs runs{
        {{outs, job_.window.weights.outer, 1}, {job_.window.ins, job_.window.weights.channel, in_step_ * columns}}};
    Index pitch = tap_step_ * columns;
    for (int a = 2; a >= 0; --a) {
      runs.at[2 + a] = {phase_.axes[a].taps, phase_.axes[a].tap_stride, pitch};
      pitch *= phase_.axes[a].taps;
    }
    return runs;
  }

 private:
  [[nodiscard]] int offset_of(u32 tap) const {
    int offset = 0;
    int sheet_step = job_.sheet_size;
    TILETUNE_NO_UNROLL
    for (int a = 2; a >= 0; --a) {
      u32 own = take(tap, phase_.axes[a].taps);
      offset += take(own, job_.samplings[a].period) * sheet_step;
      offset += static_cast<int>(own) * job_.samplings[a].shift * job_.patch.pixels[a + 1];
      sheet_step *= job_.samplings[a].period;
    }
    return offset;
  }

  const DirectJob& job_;
  const Phase& phase_;
  int tap_step_;
  int in_step_;
};

/// A box of one phase's targets.
class DirectBox {
 public:
  DirectBox(const DirectJob& job, const Phase& phase, u32 index) : job_(job), phase_(phase) {
    TILETUNE_NO_UNROLL
    for (int a = 3; a >= 0; --a) {
      corner_[a] = take(index, job.boxes[a]) * job.box[a];
      extents_[a] = least((a == 0 ? job.window.batch : phase.axes[a - 1].target) - corner_[a], job.box[a]);
      target_strides_[a] = a == 0 ? job.window.target.outer : phase.axes[a - 1].target_stride;
      target_offset += corner_[a] * target_strides_[a];
    }
  }

  /// A data gradient's smaller phases may end before the last box.
  [[nodiscard]] bool is_empty() const { return extents_[1] <= 0 || extents_[2] <= 0 || extents_[3] <= 0; }

  /// Lists spots of `Width` pixels that cover the box once, and returns their count. A spot may run on through the
  /// halo into the next row.
  template <int Width>
  int list_spots(int* offsets) const {
    const auto pitch = [&](int a) { return job_.patch.pixels[a + 1] * job_.samplings[a].hop; };
    const int pitches[4] = {job_.patch.pixels[0], pitch(0), pitch(1), pitch(2)};
    int count = 0;
    int covered = 0;
    for_each_row(pitches, [&](int row) {
      const int end = row + (extents_[3] * pitches[3]);
      TILETUNE_NO_UNROLL
      for (covered = Width > 1 ? greatest(covered, row) : row; covered < end; covered += Width * pitches[3]) {
        offsets[count++] = covered;
      }
    });
    return count;
  }

  /// Lists where each pixel is in the target.
  void list_targets(Index* offsets) const {
    for_each_row(target_strides_, [&](Index row) {
      TILETUNE_NO_UNROLL
      for (int x = 0; x < extents_[3]; ++x) {
        *offsets++ = row + (x * target_strides_[3]);
      }
    });
  }

  /// The copy of so many channels from the target into scratch memory. Unless `planar`, it leaves no gaps there.
  [[nodiscard]] Runs from_target(int outs, bool planar) const {
    Runs runs;
    runs.at[4] = {outs, job_.window.target.channel, job_.targets.channel};
    Index dense = job_.targets.pixels[3];
    for (int a = 3; a >= 0; --a) {
      runs.at[a] = {extents_[a], target_strides_[a], planar ? job_.targets.pixels[a] : dense};
      dense *= extents_[a];
    }
    return runs;
  }

  /// Whether any of the patch lies in the padding.
  [[nodiscard]] bool meets_padding() const {
    bool meets = false;
    for (int a = 0; a < 3; ++a) {
      meets = meets || reach(a).first < 0 || reach(a).end > phase_.axes[a].source;
    }
    return meets;
  }

  /// Of one group's source.
  template <class T>
  [[nodiscard]] BoxLookahead look_at(const T* source, Index turns) const {
    const Window& window = job_.window;
    Runs runs{{{extents_[0], window.source.outer}, {window.ins, window.source.channel}}};
    source += corner_[0] * window.source.outer;
    for (int a = 0; a < 3; ++a) {
      const Axis& axis = phase_.axes[a];
      const int first = greatest(reach(a).first, 0);
      const int step = axis.taps == 1 ? axis.stride : 1;
      runs.at[2 + a] = {ceil_div(least(reach(a).end, axis.source) - first, step), step * axis.source_stride};
      source += first * axis.source_stride;
    }
    return {source, sizeof(T), runs, turns};
  }

  /// Copies what lies inside one group's source into the patch.
  template <int Width, class T>
  void stage(const T* source, float* patch) const {
    for (int sheet = 0; sheet < job_.sheets(); ++sheet) {
      stage_sheet<Width>(source + (corner_[0] * job_.window.source.outer), patch + (sheet * job_.sheet_size), sheet);
    }
  }

  Index target_offset = 0;

 private:
  struct Interval {
    int first;
    int end;
  };

  /// The sources under the box's windows along an axis, padding included.
  [[nodiscard]] Interval reach(int a) const {
    const Axis& axis = phase_.axes[a];
    const int first = (corner_[a + 1] * axis.stride) - axis.padding;
    return {first, first + ((extents_[a + 1] - 1) * axis.stride) + ((axis.taps - 1) * axis.dilation) + 1};
  }

  template <class Pitch, class Visit>
  void for_each_row(const Pitch* pitches, Visit visit) const {
    for (int image = 0; image < extents_[0]; ++image) {
      for (int z = 0; z < extents_[1]; ++z) {
        for (int y = 0; y < extents_[2]; ++y) {
          visit((image * pitches[0]) + (z * pitches[1]) + (y * pitches[2]));
        }
      }
    }
  }

  template <int Width, class T>
  void stage_sheet(const T* from, float* to, u32 sheet) const {
    const Window& window = job_.window;
    Runs runs{{{extents_[0], window.source.outer, job_.patch.pixels[0]},
               {window.ins, window.source.channel, job_.patch.channel}}};
    TILETUNE_NO_UNROLL
    for (int a = 2; a >= 0; --a) {
      const Axis& axis = phase_.axes[a];
      const int step = job_.samplings[a].step;
      const int origin =
          (corner_[a + 1] * axis.stride) + (take(sheet, job_.samplings[a].period) * axis.dilation) - axis.padding;
      const int first = ceil_div(greatest(-origin, 0), step);
      const int end = least(ceil_div(greatest(axis.source - origin, 0), step), job_.spans[a + 1]);
      if (first >= end) {
        return;
      }
      runs.at[2 + a] = {end - first, step * axis.source_stride, job_.patch.pixels[a + 1]};
      from += (origin + (first * step)) * axis.source_stride;
      to += first * job_.patch.pixels[a + 1];
    }
    copy_box<Width>(from, to, runs);
  }

  const DirectJob& job_;
  const Phase& phase_;
  int corner_[4] = {};
  int extents_[4] = {};
  Index target_strides_[4] = {};
};

}  // namespace tiletune::conv
