#pragma once

#include "kernels/reduce/fold.cuh"

namespace tiletune::reduce {

/// Where results go. The workspace holds the values of all parts of all rows, and then their positions.
template <class Config>
struct Outputs {
  /// The `rank`th result of the row at `place`.
  TILETUNE_DEVICE void write(const Place& place, Index rank, float value, u32 position) const {
    const Place at = place.moved(job.along, rank);
    if constexpr (Config::has_values) {
      values[at.values] = narrow<typename Config::Output>(value);
    }
    if constexpr (Config::indexed) {
      indices[at.indices] = position;
    }
  }

  TILETUNE_DEVICE void finish(const Place& place, const Fold<Config>& fold) const {
    constexpr auto term = static_cast<Term>(Config::term);
    float value = fold.values.at[0];
    if constexpr (term == Term::negated) {
      value = -value;
    } else if constexpr (term == Term::is_zero) {
      value = 1 - value;
    } else if constexpr (Fold<Config>::combine == Combine::sum) {
      value /= static_cast<float>(job.divisor);
    }
    // Negating a NaN could make it look like poison.
    write(place, 0, value_of(key_of(value)), fold.positions.at[0]);
  }

  /// Finishes a whole row, or parks a part of one.
  TILETUNE_DEVICE void deliver(const Place& place, Index row, Index part, const Fold<Config>& fold) const {
    if (job.parts == 1) {
      finish(place, fold);
      return;
    }
    workspace[slot(row, part)] = bits_of(fold.values.at[0]);
    if constexpr (Config::indexed) {
      workspace[(job.rows * job.parts) + slot(row, part)] = fold.positions.at[0];
    }
  }

  [[nodiscard]] TILETUNE_DEVICE Fold<Config> parked(Index row, Index part) const {
    return {.values = {float_from(workspace[slot(row, part)])},
            .positions = {Config::indexed ? workspace[(job.rows * job.parts) + slot(row, part)] : 0}};
  }

  [[nodiscard]] TILETUNE_DEVICE Index slot(Index row, Index part) const {
    return (row * job.parked_row_stride) + (part * job.parked_part_stride);
  }

  typename Config::Output* values;
  u32* indices;
  u32* workspace;
  const Job& job;
};

}  // namespace tiletune::reduce
