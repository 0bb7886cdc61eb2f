#pragma once

#include <list>

#include "tuner/emulator/card.hpp"
#include "tuner/emulator/warp.hpp"

namespace tiletune::emulator {

/// __syncthreads, or a named barrier.
struct BlockBarrier {
  int arrived = 0;   ///< Threads, in whole warps.
  int expected = 0;  ///< 0 for all.
  int votes = 0;
  int voters = 0;
  VectorClock gathered;
  std::vector<std::pair<Warp*, LaneMask>> waiting;
  std::optional<Stamp> syncthreads;  ///< Who came first, if it came by that.
};

struct MemoryBarrier {
  int expected = 0;
  int pending = 0;
  int64_t bytes = 0;
  uint32_t phase = 0;
  Epoch loads;  ///< Of the latest bulk load.
  bool is_valid = false;
  VectorClock gathered;
  Snapshot completed;
};

struct Cluster;

struct Block {
  Cluster* cluster = nullptr;
  int rank = 0;
  Triple index{};
  std::deque<Warp> warps;
  int live_warps = 0;
  int64_t steps = 0;
  Regions shared;
  std::array<BlockBarrier, 16> barriers;
  std::map<const std::byte*, MemoryBarrier> memory_barriers;
  std::vector<int> at_product;  ///< For each warpgroup, the warps that have come to a wgmma.
  int spare_registers = 0;      ///< For a warp's threads, from setmaxnreg.
  VectorClock exited;           ///< All that its exited threads knew.
  std::vector<Stamp> visits;    ///< By other blocks, to its shared memory.
};

/// Blocks that run together. Without clusters, each block is one.
struct Cluster {
  uint32_t serial = 0;
  std::deque<Block> blocks;
  int live_blocks = 0;
  int memory_barriers = 0;
  VectorClock gathered;
  Snapshot completed;
  /// Where a marked value came from, for each byte of shared or local memory that holds one.
  std::unordered_map<const std::byte*, Origin> stored_marks;
};

/// How the clusters of a launch are numbered, which is all it takes to name its threads.
struct Numbering {
  const Module* module = nullptr;
  uint32_t first_cluster = 0;
  Triple grid{};
  Triple block{};
  Triple cluster{};

  [[nodiscard]] Triple block_index(uint32_t serial, int rank) const;
  [[nodiscard]] std::string who(const Epoch& epoch) const;
};

/// An emulated card, and what lasts from one launch to the next.
struct Machine {
  Card card;
  Regions global;
  uint32_t next_cluster = 1;
  uint64_t clock = 0;  ///< Counts warp instructions. It is no measure of a GPU's time.
  Numbering last_launch;

  /// Runs a kernel on the arguments that it has been given. Throws a Fault at the first finding.
  void launch(Kernel& kernel, const LaunchConfig& config);
};

/// A launch in progress. A cluster runs to its end unless it waits for another, and then more become resident.
class Grid {
 public:
  Grid(Machine& machine, Kernel& kernel, const LaunchConfig& config);
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;
  ~Grid();

  void run();

  [[nodiscard]] Machine& machine() const { return machine_; }
  [[nodiscard]] Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const LaunchConfig& config() const { return config_; }
  [[nodiscard]] const Numbering& numbering() const { return numbering_; }
  [[nodiscard]] int warps_per_block() const { return warps_per_block_; }
  /// Where a cooperative launch keeps its barrier, or 0.
  [[nodiscard]] uint64_t workspace() const { return reinterpret_cast<uintptr_t>(workspace_.get()); }
  Flags& flags() { return flags_; }

  /// Something has changed that a waiting thread might see.
  void note_progress() {
    idle_polls_ = 0;
    ++progress_;
  }
  void note_poll(const Warp& warp, bool is_repeated);
  /// Whether a cluster of this launch has ended without publishing anything, so that no other can be ordered after it.
  [[nodiscard]] bool is_out_of_reach(uint32_t cluster) const {
    return cluster >= numbering_.first_cluster && out_of_reach_[cluster - numbering_.first_cluster];
  }
  /// Its last thread has exited.
  void retire(Block& block);

  /// "thread (3, 1) in warp 0 of block 2", or "a cp.async of thread 3 in warp 0 of block 2". For the first lane.
  [[nodiscard]] std::string who(const Epoch& epoch) const { return numbering_of(epoch.cluster).who(epoch); }
  [[nodiscard]] std::string where(const Stamp& stamp) const;

 private:
  [[nodiscard]] const Numbering& numbering_of(uint32_t cluster) const {
    return cluster >= numbering_.first_cluster ? numbering_ : before_;
  }
  void build(Cluster& cluster);
  [[nodiscard]] bool has_room() const;
  std::list<Cluster>::iterator admit();
  int64_t run_round(Cluster& cluster);
  /// Returns whether it has ended. If not, it waits for another.
  bool run_until_stalled(Cluster& cluster);
  [[noreturn]] void report_deadlock(const Cluster& cluster) const;
  [[noreturn]] void report_endless_wait() const;

  Machine& machine_;
  Kernel& kernel_;
  LaunchConfig config_;
  Numbering before_;
  Numbering numbering_;
  int warps_per_block_;
  int64_t clusters_;
  int64_t most_resident_;
  Snapshot start_;
  Memory workspace_;
  Flags flags_;
  std::list<Cluster> resident_;
  std::list<Cluster> spare_;
  std::vector<bool> out_of_reach_;  ///< For each cluster that has been admitted.
  uint64_t progress_ = 0;
  int64_t idle_polls_ = 0;
  int polls_in_round_ = 0;
  Stamp last_poll_{};
};

}  // namespace tiletune::emulator
