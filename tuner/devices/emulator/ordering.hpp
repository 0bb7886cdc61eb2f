#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/arch/emulator/calls.hpp"

namespace tiletune::emulator {

/// A point in the life of an actor: a unit, or past the units, a queue of asynchronous work.
struct Moment {
  uint32_t cube = 0;  ///< Counts on across launches. Zero is never.
  uint32_t clock = 0;
  uint16_t actor = 0;
};

struct Flag;

/// All that has happened before some point: a vector clock for this cube, and what other cubes have published.
struct Knowledge {
  /// The first `count` publications through a flag.
  struct Import {
    const Flag* flag;
    uint32_t count;
  };

  std::vector<uint32_t> clocks;
  std::vector<Import> imports;
  /// The last snapshot merged. Units share theirs, so this spares a barrier most of its work.
  std::shared_ptr<const Knowledge> merged;

  void raise(int actor, uint32_t clock);
  void merge(const std::shared_ptr<const Knowledge>& other);
  void merge(std::span<const Import> others);
  [[nodiscard]] uint32_t clock(int actor) const { return actor < std::ssize(clocks) ? clocks[actor] : 0; }
  [[nodiscard]] std::shared_ptr<const Knowledge> snapshot() const;
};

using Snapshot = std::shared_ptr<const Knowledge>;

/// An address through which fenced work is published, by an atomic or a volatile write.
struct Flag {
  struct Publication {
    uint32_t position;
    Snapshot knowledge;
  };

  std::unordered_map<uint32_t, std::vector<Publication>> by_cube;
  uint32_t count = 0;
  std::vector<Knowledge::Import> imports;  ///< What the publishers had themselves been told.
  uint32_t local_cube = 0;
  Snapshot local;  ///< For units of that same cube.
};

/// The happens-before relation of one launch. Cubes run one after another, but count as concurrent.
class Ordering {
 public:
  void begin_launch();
  void begin_cube(int units);
  [[nodiscard]] uint32_t cube() const { return cube_; }
  [[nodiscard]] uint32_t first_cube() const { return first_cube_; }

  [[nodiscard]] Moment now(int unit) const {
    return {.cube = cube_, .clock = units_[unit].clock, .actor = static_cast<uint16_t>(unit)};
  }
  /// Whether `unit` can rely on `moment` having passed.
  [[nodiscard]] bool precedes(const Moment& moment, int unit) const {
    if (moment.cube != cube_) {
      return moment.cube < first_cube_ || was_published(moment, unit);
    }
    const Observer& observer = units_[unit];
    return moment.actor == unit || moment.clock <= observer.known->clock(moment.actor) ||
           (!observer.recent.empty() && moment.clock <= recent_clock(unit, moment.actor));
  }

  /// Adds all that the unit has done and knows to `gathered`.
  void release(int unit, Knowledge& gathered);
  void acquire(int unit, const Snapshot& knowledge);
  /// A barrier among these units.
  void synchronise(std::span<const int> units);
  /// The unit has waited for its own asynchronous work.
  void learn(int unit, int actor, uint32_t clock);
  /// Starts a new moment for the unit, and returns the clock of the old one.
  uint32_t tick(int unit) { return units_[unit].clock++; }

  void fence(int unit, Scope scope);
  void publish(int unit, const void* address);
  void subscribe(int unit, const void* address);

 private:
  struct Fence {
    uint32_t clock = 0;
    Snapshot known;
  };

  struct Observer {
    uint32_t clock = 1;
    Snapshot known;
    std::vector<std::pair<int, uint32_t>> recent;  ///< Learnt since `known` was taken.
    std::array<Fence, 2> fences;                   ///< The last one of at least each scope.
  };

  [[nodiscard]] uint32_t recent_clock(int unit, int actor) const;
  [[nodiscard]] bool was_published(const Moment& moment, int unit) const;
  /// What an atomic by this unit publishes: all that came before the fences that it knows of.
  [[nodiscard]] Knowledge fenced(int unit, Scope scope) const;

  uint32_t cube_ = 0;
  uint32_t first_cube_ = 1;
  std::vector<Observer> units_;
  std::vector<int> fencers_;
  std::unordered_map<const void*, Flag> flags_;
  std::array<Snapshot, 3> last_join_;  ///< Two snapshots and their union: the next unit probably needs the same.
};

}  // namespace tiletune::emulator
