#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "tuner/devices/emulator/scheduler.hpp"
#include "tuner/devices/emulator/shadow.hpp"
#include "tuner/result.hpp"

namespace tiletune::emulator {

enum class Space : uint8_t { global, shared };

/// Memory that a kernel may touch.
struct Region {
  std::string name;
  Space space = Space::global;
  std::span<std::byte> bytes;
  int element_bytes = 1;
  bool writable = true;
  bool initialised = false;
  uint32_t shared_address = 0;
  Shadow shadow{writable ? bytes.size() : 0};

  [[nodiscard]] size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(bytes.data());
  }
};

/// Asynchronous work of one kind that a unit has issued. A group's number is its clock.
struct AsyncQueue {
  int actor = -1;
  uint32_t committed = 0;
};

/// Accumulators that a wgmma owns until its group is waited for.
struct BusySums {
  std::span<const float> sums;
  uint32_t group;
};

struct Unit {
  Triple index{};
  Site site = 0;  ///< Of its latest call that could block or fail.
  const char* waits_at = "";
  void* offering = nullptr;  ///< What it brings to a meeting of its plane.
  std::array<AsyncQueue, 3> queues;
  std::vector<BusySums> busy_sums;
  bool products_fenced = false;
  uint32_t proxy_fenced = 0;  ///< Its clock at its last fence.proxy.async.
};

/// The lanes of a plane that have come to a collective instruction.
struct Meeting {
  /// Does the instruction's work, once all have come. `units` is the plane's.
  using Complete = void (*)(uint32_t present, Unit* units);

  uint32_t mask;
  uint32_t present;
  Complete complete;
};

struct Plane {
  uint32_t gone = 0;  ///< Lanes that have exited, or never were.
  std::vector<Meeting> meetings;
  int products_actor = -1;
};

/// __syncthreads, or a named barrier.
struct CubeBarrier {
  std::vector<int> waiting;
  int arrived = 0;
  int expected = 0;
  int line = 0;
  int votes = 0;
  int last_votes = 0;
  Knowledge gathered;
};

struct MemoryBarrier {
  int arrivals = 0;
  int pending = 0;
  int64_t bytes = 0;
  int parity = 0;
  int actor = -1;
  uint32_t loads = 0;
  Knowledge gathered;
  Snapshot completed;
  std::vector<int> waiting;
};

/// All that exists once for each cube.
struct Cube {
  std::vector<Unit> units;
  std::vector<Plane> planes;
  std::array<CubeBarrier, 16> barriers;
  std::map<const void*, MemoryBarrier> memory_barriers;
  /// What each actor past the units is: "a cp.async", and the unit that issued it.
  std::vector<std::pair<const char*, int>> async_actors;
  int first_exited = -1;
  bool has_used_wgmma = false;
};

/// The state of the emulated card. Kernels call plain functions, so there is one for the process.
struct Machine {
  const Module* module = nullptr;
  int architecture = 0;
  Scheduler scheduler;
  Ordering ordering;
  std::vector<Region> regions;
  std::byte* dynamic_shared = nullptr;
  Cube cube;
  int64_t steps_left = 0;

  [[nodiscard]] int current() const { return scheduler.current(); }
  Unit& unit() { return cube.units[current()]; }
  /// Notes where the kernel called from, and returns the unit that did.
  Unit& called_from(const void* return_address) {
    unit().site = module->site(return_address);
    return unit();
  }
  int new_actor(const char* kind);
  void require_architecture(int needed, const char* instruction);

  /// "unit (3, 1) of cube 0", or "a cp.async of unit 3 of cube 0".
  [[nodiscard]] std::string who(const Moment& moment) const;

  /// Ends the launch with "KIND: at FILE:LINE, unit U of cube C DEED".
  [[noreturn]] void fail(Status status, std::string_view kind, std::string_view deed);
};

extern Machine machine;

/// Waits for the lanes of `mask`. The last to come runs `complete`.
void meet(uint32_t mask, const char* instruction, void* offering, Meeting::Complete complete);

// The running unit exits, and will never come to another meeting or barrier.
void leave_meetings();
void leave_barriers();

/// Bytes of a TMA load have arrived. Returns the moment that whoever waits for this phase will know of.
Moment complete_bytes(void* barrier, int64_t bytes);

}  // namespace tiletune::emulator

// A kernel's threadIdx, blockIdx, blockDim and gridDim.
#pragma GCC visibility push(default)
extern "C" {
extern tiletune::emulator::Triple tiletune_unit_index;
extern tiletune::emulator::Triple tiletune_cube_index;
extern tiletune::emulator::Triple tiletune_cube_size;
extern tiletune::emulator::Triple tiletune_grid_size;
}
#pragma GCC visibility pop
