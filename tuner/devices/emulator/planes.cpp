#include <algorithm>
#include <bit>

#include "kernels/arch/target.cuh"
#include "tuner/devices/emulator/machine.hpp"

// What the lanes of a plane do together: meetings, and the shuffles and votes built on them.
namespace tiletune::emulator {
namespace {

/// What a lane brings to an exchange, and takes away.
struct Exchange {
  unsigned long long value = 0;
  int source_lane = 0;
  unsigned (*combine)(unsigned, unsigned) = nullptr;
  unsigned long long result = 0;
};

Exchange& exchange_of(const Unit& unit) { return *static_cast<Exchange*>(unit.offering); }

template <class Visit>
void for_each_lane(uint32_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(std::countr_zero(lanes));
  }
}

int first_of_plane() { return machine.current() / plane_size * plane_size; }
Plane& own_plane() { return machine.cube.planes[machine.current() / plane_size]; }
uint32_t own_lane_bit() { return 1U << (machine.current() % plane_size); }

/// Ends the meetings to which no more lanes can come.
void conclude_meetings(Plane& plane) {
  std::erase_if(plane.meetings, [&](const Meeting& meeting) {
    if ((meeting.mask & ~plane.gone) != meeting.present) {
      return false;
    }
    meeting.complete(meeting.present, &machine.cube.units[first_of_plane()]);
    for_each_lane(meeting.present, [](int lane) { machine.scheduler.wake(first_of_plane() + lane); });
    return true;
  });
}

unsigned long long exchange(uint32_t mask, const char* instruction, Exchange offering, Meeting::Complete complete) {
  meet(mask, instruction, &offering, complete);
  return offering.result;
}

void fold(uint32_t present, Unit* units) {
  const Exchange& first = exchange_of(units[std::countr_zero(present)]);
  auto total = static_cast<unsigned>(first.value);
  for_each_lane(present & (present - 1),
                [&](int lane) { total = first.combine(total, static_cast<unsigned>(exchange_of(units[lane]).value)); });
  for_each_lane(present, [&](int lane) { exchange_of(units[lane]).result = total; });
}

}  // namespace

void meet(uint32_t mask, const char* instruction, void* offering, Meeting::Complete complete) {
  if ((mask & own_lane_bit()) == 0) {
    machine.fail(Status::wrong, "bad lane mask",
                 fmt::format("reaches {} with the mask {:#x}, which leaves it out", instruction, mask));
  }
  Plane& plane = own_plane();
  auto meeting = std::ranges::find_if(
      plane.meetings, [&](const Meeting& open) { return open.mask == mask && open.complete == complete; });
  if (meeting == plane.meetings.end()) {
    meeting = plane.meetings.insert(meeting, {.mask = mask, .present = 0, .complete = complete});
  }
  meeting->present |= own_lane_bit();
  machine.unit().offering = offering;
  machine.unit().waits_at = instruction;
  conclude_meetings(plane);
  machine.scheduler.block();
}

void leave_meetings() {
  own_plane().gone |= own_lane_bit();
  conclude_meetings(own_plane());
}

void calls::sync_plane(unsigned mask) {
  machine.called_from(__builtin_return_address(0));
  meet(mask, "__syncwarp", nullptr, [](uint32_t present, Unit* /*units*/) {
    std::vector<int> units;
    for_each_lane(present, [&](int lane) { units.push_back(first_of_plane() + lane); });
    machine.ordering.synchronise(units);
  });
}

unsigned long long calls::shuffle(unsigned mask, unsigned long long value, int source_lane) {
  machine.called_from(__builtin_return_address(0));
  return exchange(mask, "a shuffle", {.value = value, .source_lane = source_lane}, [](uint32_t present, Unit* units) {
    for_each_lane(present, [&](int lane) {
      // What comes from an absent lane is undefined, which matters only if it is used. So it is poison.
      Exchange& own = exchange_of(units[lane]);
      own.result = ((present >> own.source_lane) & 1) != 0 ? exchange_of(units[own.source_lane]).value : ~0ULL;
    });
  });
}

unsigned calls::match(unsigned mask, unsigned long long value) {
  machine.called_from(__builtin_return_address(0));
  return exchange(mask, "a match", {.value = value}, [](uint32_t present, Unit* units) {
    for_each_lane(present, [&](int lane) {
      Exchange& own = exchange_of(units[lane]);
      for_each_lane(present,
                    [&](int other) { own.result |= exchange_of(units[other]).value == own.value ? 1U << other : 0; });
    });
  });
}

unsigned calls::ballot(unsigned mask, bool predicate) {
  machine.called_from(__builtin_return_address(0));
  return exchange(mask, "a vote",
                  {.value = predicate ? own_lane_bit() : 0, .combine = [](unsigned a, unsigned b) { return a | b; }},
                  fold);
}

unsigned calls::reduce(unsigned mask, unsigned value, unsigned (*combine)(unsigned, unsigned)) {
  machine.called_from(__builtin_return_address(0));
  return exchange(mask, "a reduction", {.value = value, .combine = combine}, fold);
}

unsigned calls::active_lanes() {
  // The lanes that come here within one round of turns count as converged.
  static constexpr const char* marker = "__activemask";
  Exchange own;
  Unit& unit = machine.called_from(__builtin_return_address(0));
  unit.offering = &own;
  unit.waits_at = marker;
  machine.scheduler.yield();
  if (own.result == 0) {
    Unit* units = &machine.cube.units[first_of_plane()];
    uint32_t here = 0;
    for_each_lane(~own_plane().gone, [&](int lane) {
      here |= units[lane].waits_at == marker && units[lane].site == unit.site ? 1U << lane : 0;
    });
    for_each_lane(here, [&](int lane) {
      exchange_of(units[lane]).result = here;
      units[lane].waits_at = "";
    });
  }
  return own.result;
}

}  // namespace tiletune::emulator
