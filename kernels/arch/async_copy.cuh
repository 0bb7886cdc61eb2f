#pragma once

#include "kernels/arch/cube.cuh"

// cp.async, for sm_80 and up.
namespace tiletune::arch {

/// Starts copying 4, 8 or 16 aligned bytes from global to shared memory. Only the first `present` are read,
/// and the rest arrive as zeros.
template <int Bytes = 16>
TILETUNE_DEVICE void copy_async(void* to, const void* from, int present = Bytes) {
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(present)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)), "l"(from), "n"(Bytes),
                 "r"(present)
                 : "memory");
  }
}

/// Closes a group of this unit's copies.
TILETUNE_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all of this unit's groups but the latest `Pending`.
template <int Pending>
TILETUNE_DEVICE void wait_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

}  // namespace tiletune::arch
