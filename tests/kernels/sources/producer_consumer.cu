// One plane fetches 32 steps of a row of a at a time, and the other multiplies. A named barrier says that a slot is
// full, and an mbarrier that it is empty.
#include <tiletune/arch.cuh>

namespace arch = tiletune::arch;

__global__ void product(const float* a, const float* b, float* c, int n, int k) {
  extern __shared__ float slots[][32];
  __shared__ arch::Barrier empty[2];
  const int lane = threadIdx.x % 32;
  const int column = blockIdx.x * 32 + lane;
  if (threadIdx.x < 2) {
    arch::barrier_init(&empty[threadIdx.x], 1);
  }
  __syncthreads();
  float sum = 0;
  for (int turn = 0; turn * 32 < k; ++turn) {
    const int slot = turn % 2;
    if (threadIdx.x < 32) {
      arch::barrier_wait(&empty[slot], (turn / 2 + 1) % 2);
      arch::copy_async<4>(&slots[slot][lane], a + blockIdx.y * k + turn * 32 + lane, turn * 32 + lane < k ? 4 : 0);
      arch::commit_copies();
      arch::wait_copies<0>();
      arch::arrive_named(1 + slot, 64);
    } else {
      arch::sync_named(1 + slot, 64);
      for (int i = 0; i < 32 && turn * 32 + i < k && column < n; ++i) {
        sum += slots[slot][i] * b[(turn * 32 + i) * n + column];
      }
      __syncwarp();
      if (lane == 0) {
        arch::barrier_arrive(&empty[slot]);
      }
    }
  }
  if (threadIdx.x >= 32 && column < n) {
    c[blockIdx.y * n + column] = sum;
  }
}
