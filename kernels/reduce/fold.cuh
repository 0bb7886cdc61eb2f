#pragma once

#include "kernels/reduce/job.cuh"
#include "kernels/reduce/order.cuh"
#include "kernels/tile/shuffle.cuh"

namespace tiletune::reduce {

/// `Width` running reductions by `Config::combine`, with the positions of their extremes if `Config::indexed`.
template <class Config, int Width = 1>
struct Fold {
  using Values = tile::Line<float, Width>;
  using Positions = tile::Line<u32, Width>;
  static constexpr auto combine = static_cast<Combine>(Config::combine);

  /// Takes elements at a position later than all before.
  TILETUNE_DEVICE void add(const Values& elements, u32 position) {
    const Values terms = tile::lanewise([](auto element) { return term_of(element); }, elements);
    if constexpr (Config::indexed) {
      positions = tile::lanewise([=](auto held, auto term, auto value) { return beats(term, value) ? position : held; },
                                 positions, terms, values);
      // The same test again costs nothing.
      values = tile::lanewise([](auto term, auto value) { return beats(term, value) ? term : value; }, terms, values);
    } else {
      values = combined(values, terms);
    }
  }

  /// Takes another's elements, wherever they stood.
  TILETUNE_DEVICE void merge(const Fold& other) {
    if constexpr (Config::indexed) {
      positions = tile::lanewise(
          [](auto own, auto theirs, auto own_value, auto their_value) {
            return beats(their_value, own_value) || (!beats(own_value, their_value) && theirs < own) ? theirs : own;
          },
          positions, other.positions, values, other.values);
    }
    values = combined(values, other.values);
  }

  /// For lines along a row, which were added with the position of their first lane.
  [[nodiscard]] TILETUNE_DEVICE Fold<Config> across_lanes() const {
    Fold tree = *this;
    TILETUNE_UNROLL
    for (int lane = 0; lane < Width; ++lane) {
      tree.positions.at[lane] += lane;
    }
    TILETUNE_UNROLL
    for (int distance = Width / 2; distance > 0; distance /= 2) {
      tree.merge(
          {.values = tile::swapped(tree.values, distance), .positions = tile::swapped(tree.positions, distance)});
    }
    return {.values = {tree.values.at[0]}, .positions = {tree.positions.at[0]}};
  }

  Values values =
      Values::splat(combine == Combine::largest ? float_from(0xFF800000) : (combine == Combine::product ? 1 : 0));
  /// Only a row of -inf leaves these as they start, and then 0 is right.
  Positions positions{};

 private:
  template <class Element>
  TILETUNE_DEVICE static Element term_of(Element element) {
    constexpr auto term = static_cast<Term>(Config::term);
    if constexpr (term == Term::negated) {
      return -element;
    } else if constexpr (term == Term::magnitude) {
      return magnitude(element);
    } else if constexpr (term == Term::is_not_zero) {
      return element != 0 ? 1.0F : 0.0F;
    } else if constexpr (term == Term::is_zero) {
      return element == 0 ? 1.0F : 0.0F;
    } else {
      return element;
    }
  }

  TILETUNE_DEVICE static Values combined(const Values& left, const Values& right) {
    return tile::lanewise(
        [](auto a, auto b) {
          if constexpr (combine == Combine::largest) {
            return larger(a, b);
          } else {
            return combine == Combine::product ? a * b : a + b;
          }
        },
        left, right);
  }
};

}  // namespace tiletune::reduce
