#pragma once

#include <memory>
#include <vector>

#include "tuner/emulator/lanes.hpp"

namespace tiletune::emulator {

enum class Scope : uint8_t { block, cluster, gpu };

/// Who makes an access: a thread itself, or asynchronous work that it has started.
enum class Actor : uint8_t {
  thread,
  barrier_init,  ///< Apart, because there is a fence for these writes alone.
  copy,          ///< cp.async
  bulk_read,     ///< The two sides of a bulk store or reduction, which can be waited for separately.
  bulk_write,
  product,   ///< wgmma, which belongs to the first warp of a warpgroup.
  mbarrier,  ///< Bulk loads. Each mbarrier of a cluster has a lane of such a row.
};

constexpr int actor_count = 7;
constexpr int actors_of_a_thread = 6;

/// One actor for each lane of a warp. Warps are counted through their cluster.
using Row = uint16_t;

constexpr Row row_of(int warp, Actor actor) { return static_cast<Row>((warp * actor_count) + static_cast<int>(actor)); }
constexpr int warp_of(Row row) { return row / actor_count; }
constexpr Actor actor_of(Row row) { return static_cast<Actor>(row % actor_count); }

/// A point in the life of some lanes of a row.
struct Epoch {
  uint32_t cluster = 0;  ///< Counts on across launches. Zero is never.
  uint32_t clock = 0;
  LaneMask lanes = 0;
  Row row = 0;
};

struct Flag;

/// The first `count` publications through a flag, as a reader of this scope receives them.
struct Import {
  const Flag* flag;
  uint32_t count;
  Scope scope;
};

/// The fences that a thread's knowledge is kept at: one for each scope, and fence.proxy.async.
constexpr int fence_kinds = 4;
constexpr int proxy_fence = 3;

class VectorClock;
using Snapshot = std::shared_ptr<const VectorClock>;

/// All that has happened before some point. Within a cluster that is a clock for each actor. What came through
/// flags is only referred to, so that its size does not grow with the grid.
class VectorClock {
 public:
  std::vector<Import> imports;
  /// The part that came before some thread's fence. Null if there is none.
  std::array<Snapshot, fence_kinds> fenced;
  uint32_t first_unordered = 0;  ///< Earlier clusters are over. It rises at griddepcontrol.wait.
  bool cluster_has_started = false;

  /// Which of its lanes are known to have passed an epoch of this cluster.
  [[nodiscard]] LaneMask passed(const Epoch& epoch) const {
    if (epoch.row >= places_.size() || places_[epoch.row] == 0) {
      return 0;
    }
    const PerLane<uint32_t>& clocks = rows_[places_[epoch.row] - 1].clocks;
    if ((epoch.lanes & (epoch.lanes - 1)) == 0) {
      return clocks[first_lane(epoch.lanes)] >= epoch.clock ? epoch.lanes : 0;
    }
    LaneMask lanes = 0;
    for (int lane = 0; lane < warp_size; ++lane) {
      lanes |= lane_bits[lane] & -static_cast<LaneMask>(clocks[lane] >= epoch.clock);
    }
    return lanes & epoch.lanes;
  }

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  /// Whether it knows of all that the other does within their cluster, and of as many proxy fences.
  [[nodiscard]] bool has_clocks_of(const VectorClock& other) const;
  [[nodiscard]] VectorClock only(Actor actor) const;
  void raise(Row row, LaneMask lanes, uint32_t clock);
  void add(const Import& import);
  void merge(const Snapshot& other);
  void merge_fenced(int kind, const Snapshot& other);
  [[nodiscard]] Snapshot snapshot() const& { return VectorClock(*this).snapshot(); }
  [[nodiscard]] Snapshot snapshot() &&;
  /// Merges without `fenced`, for a clock that will itself be kept there.
  void merge_clocks(const Snapshot& other);

 private:
  struct Clocks {
    PerLane<uint32_t> clocks;
    Row row;
  };

  PerLane<uint32_t>& clocks_of(Row row);

  std::vector<uint16_t> places_;  ///< For each row, one more than its index.
  std::vector<Clocks> rows_;
  Snapshot last_merged_;  ///< Warps share their snapshots, so this spares a barrier most of its work.
};

}  // namespace tiletune::emulator
