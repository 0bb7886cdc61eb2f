#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/conv/direct_box.cuh"

// Direct convolution on the CPU, from a patch in f32 that needs no masks. Lines run along the target's channels or,
// with `Config::planar`, along pixels. A weight gradient is the same product with spots and terms exchanged.
namespace tiletune::conv {

/// `Config::rows` spots or terms, by `Config::across` lines of channels or, if planar, single channels.
template <class Config>
struct DirectSums {
  using Values = tile::Line<float, Config::line>;
  /// The channels in one of those across.
  static constexpr int grain = Config::planar ? 1 : Config::line;
  static constexpr int columns = Config::across * grain;

  static Values load_source(const float* at) {
    return Config::planar ? tile::load_line<Config::line>(at) : Values::splat(*at);
  }

  /// From a row of a panel.
  static Values load_column(const float* row, int column) {
    return Config::planar ? Values::splat(row[column]) : tile::load_line<Config::line>(row + (column * grain));
  }

  /// Adds patch[outer[row] + inner[i]] · right(i, column) for each i below `count`.
  template <class Right>
  void add(const float* patch, const int* outer, const int* inner, Index count, Right right) {
    const float* rows[Config::rows];
    TILETUNE_UNROLL
    for (int row = 0; row < Config::rows; ++row) {
      rows[row] = patch + outer[row];
    }
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) {
      // The longer side goes outermost, so that only the shorter is held in registers.
      constexpr bool by_rows = Config::rows >= Config::across;
      TILETUNE_UNROLL
      for (int n = 0; n < Config::rows * Config::across; ++n) {
        const int row = by_rows ? n / Config::across : n % Config::rows;
        const int column = by_rows ? n % Config::across : n / Config::rows;
        at[row][column] = multiply_add(load_source(rows[row] + inner[i]), right(i, column), at[row][column]);
      }
    }
  }

  /// Calls `visit(row, column, sums)`.
  template <class Visit>
  void for_each(Visit visit) {
    TILETUNE_UNROLL
    for (int n = 0; n < Config::rows * Config::across; ++n) {
      visit(n / Config::across, n % Config::across, at[n / Config::across][n % Config::across]);
    }
  }

  Values at[Config::rows][Config::across] = {};
};

template <class Config>
class DirectCube {
  using Input = typename Config::Input;
  using Output = typename Config::Output;
  using Sums = DirectSums<Config>;
  using Values = typename Sums::Values;
  static constexpr int line = Config::line;
  static constexpr int columns = Sums::columns;

 public:
  DirectCube(const DirectJob& job, u32 index)
      : job_(job),
        first_out_(take(index, ceil_div(job.window.outs, job.slab_panels * columns)) * job.slab_panels * columns),
        first_group_(take(index, ceil_div(job.window.groups, job.slab_groups)) * job.slab_groups),
        phase_(job.transposed != 0 ? phase_of<true>(job.window, take(index, job.window.phases()))
                                   : phase_of<false>(job.window, 0)),
        sharer_(index) {
    terms_.list(term_offsets_);
    fill_last_block(term_offsets_, terms_.count());
  }

  void convolve(const Input* source, const Input* weights, const Input* bias, Output* target) {
    const Window& window = job_.window;
    const bool has_lines = !Config::planar && window.target.channel == 1;
    int packed = 0;
    target += phase_.target_offset;
    for_each_patch(source, has_lines ? nullptr : target, [&](const DirectBox& box, int group) {
      if (has_lines && group == first_group_) {
        box.list_targets(target_offsets_);
        fill_last_block(target_offsets_, spots_);
      }
      for_each_panel(group, [&](const Panel& panel) {
        if (packed < groups_) {
          pack(panel, weights, bias);
        }
        Output* first = target + box.target_offset + panel.target_offset;
        const bool in_place = has_lines && panel.outs == columns;
        multiply_panel(panel.data, in_place ? first : nullptr);
        if (!in_place) {
          copy_box<line>(targets_, first, box.from_target(panel.outs, Config::planar).reversed());
        }
      });
      ++packed;
    });
  }

  void sum_gradient(const Input* source, const Input* target, Output* parts) {
    clear(panels_, job_.places_at - job_.panels_at);
    for_each_patch(source, target, [&](const DirectBox& box, int group) {
      // A planar spot's lanes outside the box must add nothing.
      if (group == first_group_ && (Config::planar || outs_ % columns != 0)) {
        clear(targets_, job_.panels_at - job_.targets_at);
      }
      for_each_panel(group, [&](const Panel& panel) {
        copy_box<line>(target + box.target_offset + panel.target_offset, targets_,
                       box.from_target(panel.outs, Config::planar));
        add_to_panel(panel.data);
      });
    });
    for (int group = first_group_; group < first_group_ + groups_; ++group) {
      for_each_panel(group, [&](const Panel& panel) {
        copy_box<line>(panel.data, parts + (sharer_ * job_.part_stride) + panel.weight_offset,
                       terms_.to_panel(panel.outs, columns).reversed());
      });
    }
  }

 private:
  /// The weights of some target channels, or their gradient, with a row for each term.
  struct Panel {
    float* data;
    int outs;
    Index weight_offset;
    Index target_offset;
    Index bias_offset;
  };

  /// The rows past the end of a list repeat its last.
  template <class T>
  static void fill_last_block(T* list, int count) {
    for (int i = count; i % Config::rows != 0; ++i) {
      list[i] = list[count - 1];
    }
  }

  /// Calls `visit(box, group)` with the box's spots listed and its patch staged. Meanwhile the next one's source comes
  /// nearer, and so does its part of `target`, if that is given.
  template <class Target, class Visit>
  void for_each_patch(const Input* source, const Target* target, Visit visit) {
    const Index end = (sharer_ + 1) * job_.box_count() / job_.sharers;
    for (Index index = sharer_ * job_.box_count() / job_.sharers; index < end; ++index) {
      const DirectBox box(job_, phase_, index);
      const DirectBox next(job_, phase_, least(index + 1, end - 1));
      if (box.is_empty()) {
        continue;
      }
      spots_ = box.list_spots<Config::planar ? line : 1>(spot_offsets_);
      fill_last_block(spot_offsets_, spots_);
      clear(patch_, Config::planar || box.meets_padding() ? job_.targets_at : 0);
      for (int i = 0; i < groups_; ++i) {
        box.stage<line>(source + ((first_group_ + i) * job_.window.source.group), patch_);
        look_ahead(i + 1 < groups_ ? box : next, first_group_ + ((i + 1) % groups_), source, target);
        visit(box, first_group_ + i);
      }
    }
  }

  template <class Target>
  void look_ahead(const DirectBox& box, int group, const Input* source, const Target* target) {
    const Strides& strides = job_.window.target;
    const Index blocks = ceil_div(Config::gradient ? terms_.count() : spots_, Config::rows) * ceil_div(outs_, columns);
    next_source_ = box.look_at(source + (group * job_.window.source.group), blocks);
    if (target != nullptr) {
      next_target_ = {target + box.target_offset + (group * strides.group) + (first_out_ * strides.channel),
                      sizeof(Target), box.from_target(outs_, true), blocks};
    }
  }

  template <class Visit>
  void for_each_panel(int group, Visit visit) const {
    const Window& window = job_.window;
    float* data = panels_ + (Index{group - first_group_} * job_.slab_panels * job_.panel_stride);
    for (int out = first_out_; out < first_out_ + outs_; out += columns, data += job_.panel_stride) {
      visit(Panel{.data = data,
                  .outs = least(window.outs - out, columns),
                  .weight_offset = phase_.weight_offset + (group * window.weights.group) + (out * window.weights.outer),
                  .target_offset = (group * window.target.group) + (out * window.target.channel),
                  .bias_offset = ((Index{group} * window.outs) + out) * window.bias_stride});
    }
  }

  /// The first row is the bias.
  void pack(const Panel& panel, const Input* weights, const Input* bias) const {
    clear(panel.data, Index{panel.outs < columns ? terms_.count() + 1 : 1} * columns);
    if (bias != nullptr) {
      copy_box<line>(bias + panel.bias_offset, panel.data, {{{panel.outs, job_.window.bias_stride, 1}}});
    }
    if (terms_.count() > 0) {
      copy_box<line>(weights + panel.weight_offset, panel.data + columns, terms_.to_panel(panel.outs, columns));
    }
  }

  /// Writes to the target if there is one, and otherwise to its copy.
  [[gnu::noinline, gnu::flatten]] void multiply_panel(const float* panel, Output* target) {
    // Any store might change a member, for all that the compiler knows.
    const Index* const places = target_offsets_;
    const int* const spots = spot_offsets_;
    float* const copy = targets_;
    const Index pitch = Config::planar ? job_.targets.channel : line;
    const int terms = terms_.count();
    for (Index first = 0; first < spots_; first += Config::rows) {
      next_source_.take_turn();
      next_target_.take_turn();
      Sums sums;
      sums.for_each([&](int /*row*/, int column, Values& sum) { sum = Sums::load_column(panel, column); });
      sums.add(patch_, spots + first, term_offsets_, terms,
               [&](Index term, int column) { return Sums::load_column(panel + ((term + 1) * columns), column); });
      if (!Config::planar && target != nullptr) {
        sums.for_each([&](int row, int column, const Values& sum) {
          tile::store_line(target + places[first + row] + (column * line), sum);
        });
      } else {
        sums.for_each([&](int row, int column, const Values& sum) {
          tile::store_line(copy + (Config::planar ? spots[first + row] : (first + row) * columns) + (column * pitch),
                           sum);
        });
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] void add_to_panel(float* panel) {
    const Index pitch = job_.targets.channel;
    for (int first = 0; first < terms_.count(); first += Config::rows) {
      next_source_.take_turn();
      next_target_.take_turn();
      Sums sums;
      sums.add(patch_, term_offsets_ + first, spot_offsets_, spots_, [&](Index spot, int column) {
        return Config::planar ? tile::load_line<line>(targets_ + (column * pitch) + spot_offsets_[spot])
                              : Sums::load_column(targets_ + (spot * columns), column);
      });
      sums.for_each([&](int row, int column, const Values& sum) {
        float* total = panel + (Index{first + row} * columns) + (column * Sums::grain);
        if constexpr (Config::planar) {
          *total += tile::sum_of_lanes(sum);
        } else {
          tile::store_line(total, tile::load_line<line>(total) + sum);
        }
      });
    }
  }

  const DirectJob& job_;
  const int first_out_;
  const int first_group_;
  const Phase phase_;
  const Index sharer_;
  const int groups_ = least(job_.window.groups - first_group_, job_.slab_groups);
  const int outs_ = least(job_.window.outs - first_out_, job_.slab_panels* columns);
  const Terms terms_{job_, phase_};
  float* const patch_ = reinterpret_cast<float*>(arch::shared_memory());
  float* const targets_ = patch_ + job_.targets_at;
  Index* const target_offsets_ = reinterpret_cast<Index*>(patch_ + job_.places_at);
  float* const panels_ = patch_ + job_.panels_at;
  int* const spot_offsets_ = reinterpret_cast<int*>(patch_ + job_.spots_at);
  int* const term_offsets_ = reinterpret_cast<int*>(patch_ + job_.terms_at);
  int spots_ = 0;
  BoxLookahead next_source_;
  BoxLookahead next_target_;
};

template <class Config>
void direct(const typename Config::Input* source, const typename Config::Input* weights,
            const typename Config::Input* bias, typename Config::Output* target, const DirectJob job) {
  DirectCube<Config>(job, arch::cube_index()).convolve(source, weights, bias, target);
}

template <class Config>
void direct_gradient(const typename Config::Input* source, const typename Config::Input* target,
                     const typename Config::Input* /*bias*/, typename Config::Output* parts, const DirectJob job) {
  DirectCube<Config>(job, arch::cube_index()).sum_gradient(source, target, parts);
}

}  // namespace tiletune::conv
