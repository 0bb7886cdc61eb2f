#pragma once

#include "kernels/arch/mbarrier.cuh"
#include "kernels/arch/wgmma.cuh"
#include "kernels/measure/ceilings.cuh"

namespace tiletune::measure {

/// Two bf16 values of either sign, from 0.5 to 1. A product of zeros draws less power, and so runs at a higher clock.
TILETUNE_DEVICE u32 random_pair(u32 index) {
  const u32 mixed = (index + 1) * 0x9E3779B1U;
  return (((mixed ^ (mixed >> 15)) * 0x85EBCA77U) & 0x807F807FU) | 0x3F003F00U;
}

/// Each plane does `rounds` times 8 products of 16×8×16.
template <class Config>
TILETUNE_KERNEL(256, 1)
plane_products(float* sink, int rounds) {
  const u32 first = 16 * arch::unit_index();
  const u32 a[4] = {random_pair(first), random_pair(first + 1), random_pair(first + 2), random_pair(first + 3)};
  float sums[8][4] = {};
  for (int round = 0; round < rounds; ++round) {
    TILETUNE_UNROLL
    for (int i = 0; i < 8; ++i) {
      arch::mma<bf16>(sums[i], a, random_pair(first + 4 + i), random_pair(first + 5 + i));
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

/// Each group of four planes does `rounds` products of 64×256×16.
template <class Config>
TILETUNE_KERNEL(256, 1)
group_products(float* sink, int rounds) {
  constexpr int tile_bytes = 256 * 128;
  unsigned char* tile = arch::shared_memory() + (-arch::shared_address(arch::shared_memory()) % 1024);
  for (int offset = arch::unit_index() * 16; offset < tile_bytes; offset += arch::unit_count() * 16) {
    arch::store_words(tile + offset, arch::Words<16>{random_pair(offset), random_pair(offset + 1),
                                                     random_pair(offset + 2), random_pair(offset + 3)});
  }
  arch::fence_async_proxy();
  arch::sync_cube();

  float sums[128] = {};
  for (int round = 0; round < rounds; round += 4) {
    arch::fence_products();
    TILETUNE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const u64 descriptor = arch::matrix_descriptor(tile + (32 * i), 16, 1024);
      arch::wgmma<bf16, 256>(sums, descriptor, descriptor, true);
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
