#pragma once

#include "kernels/arch/mbarrier.cuh"

namespace tiletune::matmul {

/// One side's place in a ring of buffers in shared memory, each with a `full` and an `empty` barrier.
template <int Slots>
class Ring {
 public:
  static constexpr int barrier_count = 2 * Slots;

  TILETUNE_DEVICE Ring(unsigned char* buffers, int slot_bytes, arch::Barrier* barriers)
      : buffers_(buffers), slot_bytes_(slot_bytes), barriers_(barriers) {}

  /// By one unit, before a barrier of the cube.
  TILETUNE_DEVICE void init(int fillers, int emptiers) const {
    for (int slot = 0; slot < Slots; ++slot) {
      arch::barrier_init(barriers_ + slot, fillers);
      arch::barrier_init(barriers_ + Slots + slot, emptiers);
    }
  }

  [[nodiscard]] TILETUNE_DEVICE unsigned char* buffer() const { return buffers_ + (slot_ * slot_bytes_); }
  [[nodiscard]] TILETUNE_DEVICE arch::Barrier* full() const { return barriers_ + slot_; }
  [[nodiscard]] TILETUNE_DEVICE arch::Barrier* empty() const { return barriers_ + Slots + slot_; }

  TILETUNE_DEVICE void wait_until_full() const { arch::barrier_wait(full(), parity_); }
  TILETUNE_DEVICE void wait_until_empty() const { arch::barrier_wait(empty(), parity_ ^ 1); }

  TILETUNE_DEVICE void advance() {
    if (++slot_ == Slots) {
      slot_ = 0;
      parity_ ^= 1;
    }
  }

 private:
  unsigned char* buffers_;
  int slot_bytes_;
  arch::Barrier* barriers_;
  int slot_ = 0;
  int parity_ = 0;
};

/// Arrives once for the whole plane.
TILETUNE_DEVICE void arrive_as_plane(arch::Barrier* barrier) {
  __syncwarp();
  if (arch::lane_index() == 0) {
    arch::barrier_arrive(barrier);
  }
}

}  // namespace tiletune::matmul
