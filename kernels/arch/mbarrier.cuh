#pragma once

#include "kernels/arch/cube.cuh"

// Barriers in shared memory that count arrivals and bytes, for sm_90.
namespace tiletune::arch {

struct alignas(8) Barrier {
  u64 state;
};

TILETUNE_DEVICE void barrier_init(Barrier* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

TILETUNE_DEVICE void barrier_arrive(Barrier* barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

/// Arrives, and makes the phase wait for this many bytes of `load_box` too.
TILETUNE_DEVICE void barrier_expect(Barrier* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}

/// Returns once the phase of this parity is complete. A new barrier counts parity 1 as complete.
TILETUNE_DEVICE void barrier_wait(Barrier* barrier, int parity) {
  // A lost arrival must become an error, and not a hung card.
  constexpr int most_tries = 1 << 24;
  for (int done = 0, tries = 0; done == 0; ++tries) {
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                 : "=r"(done)
                 : "r"(shared_address(barrier)), "r"(parity)
                 : "memory");
    if (tries > most_tries) {
      __trap();
    }
  }
}

/// A unit needs this after its own writes to shared memory, before the barrier that lets TMA or wgmma read them.
TILETUNE_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

}  // namespace tiletune::arch
