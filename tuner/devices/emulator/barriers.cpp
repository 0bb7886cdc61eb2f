#include <algorithm>

#include "kernels/arch/target.cuh"
#include "tuner/devices/emulator/accesses.hpp"

// __syncthreads, named barriers and mbarriers.
namespace tiletune::emulator {
namespace {

void wait_at(const char* barrier, std::vector<int>& waiting) {
  machine.unit().waits_at = barrier;
  waiting.push_back(machine.current());
  machine.scheduler.block();
}

void wake_all(std::vector<int>& waiting) {
  for (const int unit : waiting) {
    machine.scheduler.wake(unit);
  }
  waiting.clear();
}

std::string other_unit(int unit) { return machine.who(machine.ordering.now(unit)); }

std::string where_it_waits(int unit) {
  return fmt::format("{} waits at the __syncthreads at {}", other_unit(unit),
                     machine.module->source_line(machine.cube.units[unit].site));
}

MemoryBarrier& memory_barrier(const void* address) {
  const auto found = machine.cube.memory_barriers.find(address);
  if (found == machine.cube.memory_barriers.end()) {
    machine.fail(Status::wrong, "uninitialised read", "uses an mbarrier that nothing has initialised");
  }
  check_access(address, sizeof(uint64_t), {.reads = true});
  return found->second;
}

void complete_phase_if_due(MemoryBarrier& barrier) {
  if (barrier.pending == 0 && barrier.bytes == 0) {
    barrier.pending = barrier.arrivals;
    barrier.parity ^= 1;
    barrier.completed = barrier.gathered.snapshot();
    wake_all(barrier.waiting);
  }
}

}  // namespace

int calls::sync_cube(int line, bool predicate) {
  machine.called_from(__builtin_return_address(0));
  CubeBarrier& barrier = machine.cube.barriers.front();
  if (machine.cube.first_exited >= 0) {
    machine.fail(Status::wrong, "divergent barrier",
                 fmt::format("reaches a __syncthreads after {} has exited", other_unit(machine.cube.first_exited)));
  }
  // By line and not by address, because the compiler may copy one barrier into both arms of a branch.
  if (!barrier.waiting.empty() && line != barrier.line) {
    machine.fail(Status::wrong, "divergent barrier",
                 "reaches a __syncthreads while " + where_it_waits(barrier.waiting.front()));
  }
  barrier.line = line;
  barrier.votes += predicate ? 1 : 0;
  if (barrier.waiting.size() + 1 == machine.cube.units.size()) {
    barrier.last_votes = std::exchange(barrier.votes, 0);
    barrier.waiting.push_back(machine.current());
    machine.ordering.synchronise(barrier.waiting);
    wake_all(barrier.waiting);
    machine.scheduler.block();
  } else {
    wait_at("__syncthreads", barrier.waiting);
  }
  return barrier.last_votes;
}

void leave_barriers() {
  if (const std::vector<int>& waiting = machine.cube.barriers.front().waiting; !waiting.empty()) {
    throw Fault(Status::wrong, fmt::format("divergent barrier: {} exits while {}", other_unit(machine.current()),
                                           where_it_waits(waiting.front())));
  }
  machine.cube.first_exited = machine.cube.first_exited < 0 ? machine.current() : machine.cube.first_exited;
}

void calls::named_barrier(int barrier, int units, bool waits) {
  machine.called_from(__builtin_return_address(0));
  if (barrier < 1 || barrier >= std::ssize(machine.cube.barriers) || units <= 0 || units % plane_size != 0) {
    machine.fail(
        Status::crashed, "bad barrier",
        fmt::format("names barrier {} with {} units; use barriers 1 to 15, with whole planes", barrier, units));
  }
  CubeBarrier& state = machine.cube.barriers[barrier];
  // A plane arrives as one, so that no lane can run ahead into the barrier's next round.
  meet(whole_plane, "a named barrier", nullptr, [](uint32_t /*present*/, Unit* /*units*/) {});
  if (state.arrived > 0 && state.expected != units) {
    machine.fail(Status::wrong, "divergent barrier",
                 fmt::format("expects {} units at barrier {}, where others expect {}", units, barrier, state.expected));
  }
  state.expected = units;
  machine.ordering.release(machine.current(), state.gathered);
  if (waits) {
    machine.unit().waits_at = "a named barrier";
    state.waiting.push_back(machine.current());
  }
  if (++state.arrived == units) {
    const Snapshot gathered = std::exchange(state.gathered, {}).snapshot();
    for (const int unit : state.waiting) {
      machine.ordering.acquire(unit, gathered);
    }
    state.arrived = 0;
    wake_all(state.waiting);
  }
  if (waits) {
    machine.scheduler.block();
  }
}

void calls::barrier_init(void* barrier, int arrivals) {
  machine.called_from(__builtin_return_address(0));
  machine.require_architecture(90, "an mbarrier");
  check_space(barrier, Space::shared, "an mbarrier");
  check_alignment(barrier, sizeof(uint64_t));
  check_access(barrier, sizeof(uint64_t), {.writes = true});
  machine.cube.memory_barriers[barrier] = {
      .arrivals = arrivals, .pending = arrivals, .completed = Knowledge().snapshot()};
}

void calls::barrier_arrive(void* barrier, int expected_bytes) {
  machine.called_from(__builtin_return_address(0));
  MemoryBarrier& state = memory_barrier(barrier);
  if (--state.pending < 0) {
    machine.fail(Status::crashed, "bad barrier", "arrives at an mbarrier more often than its phase allows");
  }
  state.bytes += expected_bytes;
  machine.ordering.release(machine.current(), state.gathered);
  complete_phase_if_due(state);
}

void calls::barrier_wait(void* barrier, int parity) {
  machine.called_from(__builtin_return_address(0));
  MemoryBarrier& state = memory_barrier(barrier);
  while (state.parity == (parity & 1)) {
    wait_at("an mbarrier", state.waiting);
  }
  machine.ordering.acquire(machine.current(), state.completed);
}

Moment complete_bytes(void* barrier, int64_t bytes) {
  MemoryBarrier& state = memory_barrier(barrier);
  state.actor = state.actor < 0 ? machine.new_actor("a TMA load") : state.actor;
  state.gathered.raise(state.actor, ++state.loads);
  state.bytes -= bytes;
  complete_phase_if_due(state);
  return {.cube = machine.ordering.cube(), .clock = state.loads, .actor = static_cast<uint16_t>(state.actor)};
}

void calls::yield() { machine.scheduler.yield(); }

}  // namespace tiletune::emulator
