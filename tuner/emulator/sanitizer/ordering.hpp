#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "tuner/emulator/sanitizer/vector_clock.hpp"

// The happens-before relation of the PTX memory model. That lanes run together, and blocks in turn, orders nothing.
namespace tiletune::emulator {

struct ThreadId {
  uint32_t cluster = 0;
  uint16_t warp = 0;
  uint8_t block = 0;  ///< Its rank in the cluster.
  uint8_t lane = 0;

  /// The narrowest scope that has both.
  [[nodiscard]] Scope distance_to(const ThreadId& other) const {
    return cluster != other.cluster ? Scope::gpu : (block != other.block ? Scope::cluster : Scope::block);
  }
  [[nodiscard]] Row own_row(Actor actor) const {
    return row_of(actor == Actor::product ? warp / warpgroup_size * warpgroup_size : warp, actor);
  }
};

/// What one thread knows: what others have told it, and how far its own actors have come.
struct Knowledge {
  ThreadId thread;
  Snapshot told;
  std::array<uint32_t, actors_of_a_thread> own{};

  /// Which lanes of an epoch it knows to have passed, leaving flags aside.
  [[nodiscard]] LaneMask passed_directly(const Epoch& epoch) const {
    if (epoch.cluster != thread.cluster) {
      return epoch.cluster < told->first_unordered ? epoch.lanes : 0;
    }
    const LaneMask lanes = told->passed(epoch);
    if (lanes == epoch.lanes) [[likely]] {
      return lanes;
    }
    const Actor actor = actor_of(epoch.row);
    const bool is_own =
        actor != Actor::mbarrier && epoch.row == thread.own_row(actor) && epoch.clock <= own[static_cast<int>(actor)];
    return lanes | (!is_own ? 0 : (actor == Actor::product ? epoch.lanes : epoch.lanes & lane_bit(thread.lane)));
  }

  [[nodiscard]] LaneMask passed(const Epoch& epoch) const {
    const LaneMask lanes = passed_directly(epoch);
    return lanes == epoch.lanes || told->imports.empty() ? lanes : passed_through_flags(epoch, lanes);
  }

  void add_own_clocks(VectorClock& clock) const;

 private:
  [[nodiscard]] LaneMask passed_through_flags(const Epoch& epoch, LaneMask lanes) const;
};

/// What a write with release semantics passes on.
struct Publication {
  uint32_t position;
  Scope scope;
  Knowledge knowledge;
};

/// A release sequence: a strong write to some address, and the read-modify-writes that follow it.
struct Flag {
  std::deque<Publication> publications;
  std::unordered_map<uint32_t, std::vector<const Publication*>> by_cluster;
  std::vector<const Publication*> relaying;  ///< Those whose writers had read other flags.
};

/// The flags of a launch.
class Flags {
 public:
  [[nodiscard]] const Flag* find(const void* address) const;
  /// A write that is no read-modify-write ends the sequence.
  void restart(const void* address);
  void publish(const void* address, Scope scope, Knowledge knowledge);
  [[nodiscard]] bool has_publisher(uint32_t cluster) const { return publishers_.contains(cluster); }

 private:
  std::unordered_set<uint32_t> publishers_;
  std::deque<Flag> all_;
  std::unordered_map<const void*, Flag*> current_;
};

/// The knowledge of one warp's threads.
class WarpOrder {
 public:
  void start(ThreadId first, const Snapshot& told);

  [[nodiscard]] const Knowledge& knowledge(int lane) const { return threads_[lane]; }
  /// The epoch of what this actor does next.
  [[nodiscard]] Epoch epoch(Actor actor, LaneMask lanes) const {
    return {.cluster = threads_[0].thread.cluster,
            .clock = clocks_[static_cast<int>(actor == Actor::barrier_init ? Actor::thread : actor)],
            .lanes = lanes,
            .row = threads_[0].thread.own_row(actor)};
  }

  /// Adds all that the lanes have done and know.
  void release(LaneMask lanes, VectorClock& gathered);
  /// The same for a relaxed operation, which passes on only what came before a fence.
  void release_fenced(LaneMask lanes, Scope scope, VectorClock& gathered) const;
  void acquire(LaneMask lanes, const Snapshot& news);
  /// The same at the lanes' next fence.
  void observe(LaneMask lanes, const Snapshot& news) { observed_.emplace_back(lanes, news); }
  /// After a barrier, whose snapshot has all that its threads knew.
  void assume(LaneMask lanes, const Snapshot& gathered);

  /// The two halves of a fence.
  void fence_acquire(LaneMask lanes, Scope scope);
  void fence_release(LaneMask lanes, Scope scope);
  void fence_proxy(LaneMask lanes) { keep_at_fence(lanes, proxy_fence); }
  void note_barrier_init() { has_initialised_barriers_ = true; }
  void fence_barrier_inits(LaneMask lanes);
  [[nodiscard]] bool has_fenced_since_barrier(int lane) const { return has_lane(fenced_since_barrier_, lane); }
  /// Whether a fence.proxy.async lies between an epoch and this lane.
  [[nodiscard]] bool is_proxy_fenced(const Epoch& epoch, int lane) const;

  /// For a strong write. Unless it `releases`, it publishes only what came before a fence.
  void publish(int lane, const void* address, Scope scope, bool releases, Flags& flags);
  /// For a strong read. Unless it `acquires`, that waits for a fence.
  void subscribe(int lane, const Flag& flag, Scope scope, bool acquires);

  /// Closes a group of an asynchronous actor's work, and returns its clock.
  uint32_t close_group(Actor actor) { return clocks_[static_cast<int>(actor)]++; }
  void commit(Actor actor, LaneMask lanes);
  /// For all groups but the latest `pending`.
  void wait(Actor actor, LaneMask lanes, size_t pending);

 private:
  struct Group {
    uint32_t clock;
    LaneMask lanes;
  };

  [[nodiscard]] Knowledge knowledge_so_far(int lane) const;
  void keep_at_fence(LaneMask lanes, int kind);
  void add_fenced(LaneMask lanes, int kind, VectorClock& clock) const;

  PerLane<Knowledge> threads_;
  std::array<uint32_t, actors_of_a_thread> clocks_{};
  std::array<std::vector<Group>, actors_of_a_thread> open_groups_;
  std::array<LaneMask, fence_kinds> fenced_lanes_{};
  std::array<std::vector<Knowledge>, fence_kinds> at_fence_;
  LaneMask fenced_since_barrier_ = 0;
  bool has_initialised_barriers_ = false;
  std::vector<std::pair<LaneMask, Snapshot>> observed_;
  std::vector<std::pair<int, Import>> observed_flags_;
};

}  // namespace tiletune::emulator
