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
  constexpr int width = repack_bytes / sizeof(typename Config::Input);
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
    const auto sector = arch::gather_words<repack_bytes>(source, job.from.column, job.columns - column);
    arch::store_words(to + (((batch * job.rows) + row) * job.pitch) + column, sector);
  });
}

}  // namespace tiletune::matmul
