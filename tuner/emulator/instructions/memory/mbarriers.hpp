#pragma once

#include "tuner/emulator/instructions/memory/semantics.hpp"

namespace tiletune::emulator {

/// An mbarrier that one lane uses, in any block of its cluster.
class BarrierUse {
 public:
  /// Ends the launch unless there is one at this address.
  BarrierUse(Warp& warp, int lane, uint64_t address, Space space);

  [[nodiscard]] MemoryBarrier& state() const { return *state_; }
  [[nodiscard]] Block& owner() const { return *owner_; }

  void arrive(int64_t count);
  void expect_bytes(int64_t bytes);
  /// For a copy that the phase is to wait for. Returns the epoch that whoever sees the phase end will know of.
  Epoch begin_copy();
  void complete_bytes(int64_t bytes) { expect_bytes(-bytes); }

 private:
  void complete_phase_if_due();

  Warp& warp_;
  int lane_;
  Block* owner_ = nullptr;
  MemoryBarrier* state_ = nullptr;
};

}  // namespace tiletune::emulator
