#pragma once

#include "kernels/arch/mbarrier.cuh"

// The tensor memory accelerator of sm_90. Coordinates start with the contiguous axis.
namespace tiletune::arch {

/// Pass it to a kernel as `const __grid_constant__ TensorMap`.
struct alignas(128) TensorMap {
  u64 opaque[16];
};

/// Where a swizzle of `span` bytes (32, 64 or 128; 16 for none) puts a byte of a tile that is aligned to 8 spans.
constexpr u32 swizzled(u32 offset, u32 span = 128) { return offset ^ (((offset >> 7) & ((span / 16) - 1)) << 4); }

TILETUNE_DEVICE void prefetch_map(const TensorMap* map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

#define TILETUNE_BOX_LOAD(rank, coordinates, ...)                                               \
  asm volatile("cp.async.bulk.tensor." rank                                                     \
               "d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {" coordinates \
               "}], [%2];" ::"r"(shared_address(to)),                                           \
               "l"(map), "r"(shared_address(barrier)), __VA_ARGS__                              \
               : "memory")

/// Starts loading a box into shared memory. What lies outside the tensor arrives as zeros, and its bytes count.
template <int Rank>
TILETUNE_DEVICE void load_box(void* to, const TensorMap* map, const int (&at)[Rank], Barrier* barrier) {
  static_assert(Rank >= 2 && Rank <= 5);
  if constexpr (Rank == 2) {
    TILETUNE_BOX_LOAD("2", "%3, %4", "r"(at[0]), "r"(at[1]));
  } else if constexpr (Rank == 3) {
    TILETUNE_BOX_LOAD("3", "%3, %4, %5", "r"(at[0]), "r"(at[1]), "r"(at[2]));
  } else if constexpr (Rank == 4) {
    TILETUNE_BOX_LOAD("4", "%3, %4, %5, %6", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]));
  } else {
    TILETUNE_BOX_LOAD("5", "%3, %4, %5, %6, %7", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]));
  }
}

#define TILETUNE_BOX_STORE(rank, coordinates, ...)                                               \
  asm volatile("cp.async.bulk.tensor." rank "d.global.shared::cta.bulk_group [%0, {" coordinates \
               "}], [%1];" ::"l"(map),                                                           \
               "r"(shared_address(from)), __VA_ARGS__                                            \
               : "memory")

/// Starts storing a box from shared memory, clipped at the tensor's edges.
template <int Rank>
TILETUNE_DEVICE void store_box(const void* from, const TensorMap* map, const int (&at)[Rank]) {
  static_assert(Rank >= 2 && Rank <= 5);
  if constexpr (Rank == 2) {
    TILETUNE_BOX_STORE("2", "%2, %3", "r"(at[0]), "r"(at[1]));
  } else if constexpr (Rank == 3) {
    TILETUNE_BOX_STORE("3", "%2, %3, %4", "r"(at[0]), "r"(at[1]), "r"(at[2]));
  } else if constexpr (Rank == 4) {
    TILETUNE_BOX_STORE("4", "%2, %3, %4, %5", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]));
  } else {
    TILETUNE_BOX_STORE("5", "%2, %3, %4, %5, %6", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]));
  }
}

#undef TILETUNE_BOX_LOAD
#undef TILETUNE_BOX_STORE

/// Closes a group of this unit's box stores.
TILETUNE_DEVICE void commit_box_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until all groups but the latest `Pending` have read their shared memory.
template <int Pending>
TILETUNE_DEVICE void wait_box_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace tiletune::arch
