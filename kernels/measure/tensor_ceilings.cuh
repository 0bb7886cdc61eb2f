#pragma once

#include "kernels/arch/mbarrier.cuh"
#include "kernels/arch/wgmma.cuh"
#include "kernels/measure/ceilings.cuh"

namespace tiletune::measure {

/// Each plane does `rounds` times 8 products of 16×8×16.
template <class Config>
TILETUNE_KERNEL(256, 1)
plane_products(float* sink, int rounds) {
  const u32 bits = arch::unit_index();
  const u32 a[4] = {bits, bits + 1, bits + 2, bits + 3};
  float sums[8][4] = {};
  for (int round = 0; round < rounds; ++round) {
    TILETUNE_UNROLL
    for (int i = 0; i < 8; ++i) {
      arch::mma<bf16>(sums[i], a, bits, i);
    }
  }
  float total = 0;
  TILETUNE_UNROLL
  for (const auto& four : sums) {
    total += four[0] + four[1] + four[2] + four[3];
  }
  if (total == impossible_sum) {
    *sink = total;
  }
}

/// Each group of four planes does `rounds` products of 64×256×16, on zeros in shared memory.
template <class Config>
TILETUNE_KERNEL(256, 1)
group_products(float* sink, int rounds) {
  constexpr int tile_bytes = 256 * 128;
  unsigned char* tile = arch::shared_memory() + (-arch::shared_address(arch::shared_memory()) % 1024);
  for (int offset = arch::unit_index() * 16; offset < tile_bytes; offset += arch::unit_count() * 16) {
    arch::store_words(tile + offset, arch::Words<16>{});
  }
  arch::fence_async_proxy();
  arch::sync_cube();

  const u64 descriptor = arch::matrix_descriptor(tile, 16, 1024);
  float sums[128];
  for (int round = 0; round < rounds; round += 4) {
    arch::fence_products();
    TILETUNE_UNROLL
    for (int i = 0; i < 4; ++i) {
      arch::wgmma<bf16, 256>(sums, descriptor, descriptor, round + i > 0);
    }
    arch::commit_products();
    arch::wait_products<1>();
  }
  arch::wait_products<0>();
  arch::pin_sums(sums);
  if (sums[0] == impossible_sum) {
    *sink = sums[1];
  }
}

}  // namespace tiletune::measure
