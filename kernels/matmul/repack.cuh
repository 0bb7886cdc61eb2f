#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/arch/memory.cuh"
#include "kernels/arch/numbers.cuh"
#include "kernels/matmul/shape.cuh"

namespace tiletune::matmul {

constexpr int repack_units = 256;
/// A unit writes one whole sector.
constexpr int repack_bytes = 32;

struct Repack {
  Strides from;
  Index batches;
  Index rows;
  Index columns;
  Index pitch;
};

/// Copies matrices with any strides into aligned rows, padded with zeros. With `across`, the source is contiguous
/// the other way, and neighbouring units take neighbouring rows.
template <class Config>
TILETUNE_KERNEL(repack_units, 1)
repack(const typename Config::Input* from, typename Config::Input* to, Repack job) {
  constexpr int element = sizeof(typename Config::Input);
  constexpr int width = repack_bytes / element;
  arch::units([&](int unit) {
    const Index sectors = job.pitch / width;
    const Index index = (Index{arch::cube_index()} * repack_units) + unit;
    const Index batch = index / (job.rows * sectors);
    const Index within = index % (job.rows * sectors);
    const Index row = Config::across ? within % job.rows : within / sectors;
    const Index column = (Config::across ? within / job.rows : within % sectors) * width;
    if (batch >= job.batches) {
      return;
    }
    const auto* source = from + (batch * job.from.batch) + (row * job.from.row) + (column * job.from.column);
    arch::Words<repack_bytes> sector{};
    TILETUNE_UNROLL
    for (int i = 0; i < width; ++i) {
      const u32 bits = arch::load_words_if<element>(column + i < job.columns, source + (i * job.from.column)).at[0];
      sector.at[i * element / 4] |= bits << (i * element % 4 * 8);
    }
    arch::store_words(to + (((batch * job.rows) + row) * job.pitch) + column, sector);
  });
}

}  // namespace tiletune::matmul
