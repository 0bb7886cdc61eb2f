#pragma once

#include "kernels/matmul/packing.cuh"
#include "kernels/tile/register_block.cuh"

// The CPU's blocked product. A cube is one thread, and its shared memory is that thread's scratch space. A strip of a
// stays in the first cache while the panels of b pass by, and meanwhile all that comes next is prefetched.
namespace tiletune::matmul {

/// The steps of the depth between two prefetches of a.
constexpr int steps_at_once = 16;

template <class Config>
constexpr int panel_width = Config::lines * Config::line;

/// The column from which b is packed. Its ragged edge always is.
template <class Config>
inline Index packed_from(const Slice& slice) {
  return slice.first[N] + (Config::pack_b ? 0 : slice.extent(N) / panel_width<Config> * panel_width<Config>);
}

/// A row of register blocks. Its views of the factors count from a block's corner.
template <class Config>
struct Strip {
  /// The inner loop needs every vector register. Inlined, it loses some to values that the outer loops keep. Values
  /// that arrive as copies cannot be aliased by the stores, and so are not loaded again after each.
  template <class Lhs>
  [[gnu::noinline, gnu::flatten]] static Lookahead multiply(Strip strip, Lhs lhs, Shape shape) {
    const auto along_n = unbounded<N>(tile::Extent<1>());
    constexpr int width = panel_width<Config>;
    if constexpr (!Config::pack_b) {
      strip.add_blocks(lhs, tile::project(strip.b, unbounded<K>(tile::Extent(shape.b.column)), along_n), width,
                       packed_from<Config>(strip.box), shape);
    }
    strip.add_blocks(lhs, tile::project(strip.panels, unbounded<K>(tile::Extent<width>()), along_n),
                     strip.box.extent(K) * width, strip.box.end[N], shape);
    return strip.next_b;
  }

  Slice box;
  const typename Config::Input* b;
  const float* panels;
  float* sums;
  const typename Config::Input* bias;
  typename Config::Output* c;
  Lookahead next_a;
  Lookahead next_b;
  Lookahead next_c;

 private:
  template <class Lhs, class Rhs>
  void add_blocks(const Lhs& lhs, Rhs rhs, Index panel_stride, Index end, const Shape& shape) {
    const Index depth = box.extent(K);
    for (; box.first[N] < end; box.first.at[N] += panel_width<Config>) {
      next_b.step();
      next_c.step();
      tile::RegisterBlock<M, Config::rows, N, Config::lines, Config::line> block;
      Index step = 0;
      do {
        next_a.step();
        block.template contract<1, K>(lhs, rhs, Point{}.with(K, step),
                                      Point{}.with(K, least(step + steps_at_once, depth)));
        step += steps_at_once;
      } while (step < depth);
      if (!box.opens) {
        block.add_from(sums);
      }
      if (box.closes) {
        block.drain(box.first, Epilogue<Config>{bias, c, shape});
      } else {
        block.save_to(sums);
      }
      rhs.data += panel_stride;
      sums += Config::rows * panel_width<Config>;
    }
  }
};

template <class Config>
TILETUNE_KERNEL(1, 1)
packed(const typename Config::Input* a, const typename Config::Input* b, const typename Config::Input* bias,
       typename Config::Output* c, Shape shape, Blocking blocking) {
  auto* panels = reinterpret_cast<float*>(arch::shared_memory());
  float* sums = panels + blocking.panel_floats();
  const auto lhs = factor_view<M, Config::a_lines, Config::a_depth_lines>(a, shape.a, shape.m, shape.k);
  const auto rhs = factor_view<N, Config::b_lines, Config::b_depth_lines>(b, shape.b, shape.n, shape.k);
  const auto output = Epilogue<Config>{bias, c, shape}.view();

  Slices<panel_width<Config>> slices(shape, blocking);
  Slice next = slices.next();
  while (!next.is_empty()) {
    const Slice slice = next;
    next = slices.next();
    pack_panels<Config>(rhs, panels, {.first = slice.first.with(N, packed_from<Config>(slice)), .end = slice.end});
    const Index across = ceil_div(slice.extent(N), panel_width<Config>);
    const Index down = ceil_div(slice.extent(M), Config::rows);
    // A single strip over b in place reads it in a few long streams, which the processor follows by itself.
    Lookahead next_b = Config::pack_b || down > 1 ? lookahead<N, K>(rhs, next, across * down) : Lookahead();
    for (Index i = 0; i < down; ++i) {
      const Slice box = slice.strip(i, Config::rows);
      const Slice following = i + 1 < down ? slice.strip(i + 1, Config::rows) : next.strip(0, Config::rows);
      next_b = Strip<Config>::multiply(
          {.box = box,
           .b = rhs.address(box.first),
           .panels = panels,
           .sums = sums + (i * across * Config::rows * panel_width<Config>),
           .bias = bias,
           .c = c,
           .next_a = lookahead<M, K>(lhs, following, across * ceil_div(slice.extent(K), steps_at_once)),
           .next_b = next_b,
           .next_c = following.closes ? lookahead<M, N>(output, following, across) : Lookahead()},
          strip_of<Config>(lhs, sums + blocking.sum_floats(), box, blocking), shape);
    }
  }
}

}  // namespace tiletune::matmul
