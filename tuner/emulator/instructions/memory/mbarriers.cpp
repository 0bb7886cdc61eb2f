#include "tuner/emulator/instructions/memory/mbarriers.hpp"

#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/instructions/memory/payload.hpp"

// An mbarrier orders its cluster whatever scope is named: libraries arrive at other blocks' with the default, .cta.
namespace tiletune::emulator {
namespace {

using ptx::b32;
using ptx::b64;

constexpr size_t barrier_bytes = 8;
constexpr int64_t largest_count = (1 << 20) - 1;

Place locate(Warp& warp, Accessor& accessor, int lane, uint64_t address) {
  const Place place = accessor.locate(lane, address, barrier_bytes, barrier_bytes, false);
  if (place.region->space != Space::shared) {
    warp.fail(Status::crashed, "wrong memory space", lane, "has an mbarrier outside shared memory");
  }
  return place;
}

void initialise(Decoder& decoder, const Address& address) {
  decoder.emit([address, count = decoder.source(1, b32, Role::address)](Warp& warp) {
    const PerLane<uint64_t> addresses = addresses_of(warp, address);
    Accessor accessor(warp, {.space = address.space, .actor = Actor::barrier_init});
    warp.order.note_barrier_init();
    for (const int lane : Lanes{warp.active()}) {
      const uint64_t arrivals = warp.get(count, lane);
      if (arrivals < 1 || arrivals > largest_count) {
        warp.fail(Status::crashed, "bad barrier", lane, "gives an mbarrier a count outside 1 to 2^20 - 1");
      }
      const Place place = locate(warp, accessor, lane, addresses[lane]);
      accessor.write(lane, place, reinterpret_cast<const std::byte*>(&arrivals), barrier_bytes);
      // One that is initialised again keeps its clock, so that its old copies are not taken for new ones.
      MemoryBarrier& barrier = warp.block().memory_barriers[place.bytes];
      Epoch loads = barrier.loads;
      if (loads.cluster == 0) {
        const int number = warp.block().cluster->memory_barriers++;
        loads = {.cluster = warp.thread(0).cluster,
                 .lanes = lane_bit(number % warp_size),
                 .row = row_of(number / warp_size, Actor::mbarrier)};
      }
      barrier = {.expected = static_cast<int>(arrivals),
                 .pending = static_cast<int>(arrivals),
                 .loads = loads,
                 .is_valid = true};
    }
  });
}

void invalidate(Decoder& decoder, const Address& address) {
  decoder.emit([address](Warp& warp) {
    const PerLane<uint64_t> addresses = addresses_of(warp, address);
    for_each_class(
        warp.active(), [&](int lane) { return addresses[lane]; },
        [&](uint64_t at, LaneMask lanes) {
          BarrierUse(warp, first_lane(lanes), at, address.space).state().is_valid = false;
        });
  });
}

void change_bytes(Decoder& decoder, const Address& address, int sign) {
  decoder.emit([=, bytes = decoder.source(1, b32, Role::address)](Warp& warp) {
    const PerLane<uint64_t> addresses = addresses_of(warp, address);
    for (const int lane : Lanes{warp.active()}) {
      BarrierUse(warp, lane, addresses[lane], address.space)
          .expect_bytes(sign * static_cast<int64_t>(warp.get(bytes, lane)));
    }
  });
}

struct Arrival {
  Address address;
  Slot amount;
  Slot token;
  bool counts_bytes;
  bool drops;
  bool must_not_complete;
  bool is_relaxed;
};

void arrive_together(Warp& warp, const Arrival& how, uint64_t address, LaneMask lanes) {
  std::vector<BarrierUse> uses;
  for (const int lane : Lanes{lanes}) {
    uses.emplace_back(warp, lane, address, how.address.space);
  }
  MemoryBarrier& state = uses.front().state();
  how.is_relaxed ? warp.order.release_fenced(lanes, Scope::block, state.gathered)
                 : warp.order.release(lanes, state.gathered);
  auto use = uses.begin();
  for (const int lane : Lanes{lanes}) {
    const auto amount = static_cast<int64_t>(warp.get(how.amount, lane));
    const uint32_t phase = state.phase;
    warp.set(how.token, lane, (static_cast<uint64_t>(state.pending) << 32) | phase);
    state.expected -= how.drops ? static_cast<int>(how.counts_bytes ? 1 : amount) : 0;
    use->expect_bytes(how.counts_bytes ? amount : 0);
    use++->arrive(how.counts_bytes ? 1 : amount);
    if (how.must_not_complete && state.phase != phase) {
      warp.fail(Status::crashed, "bad barrier", lane, "completes an mbarrier's phase with .noComplete");
    }
  }
}

void arrive(Decoder& decoder, Space space, bool drops, bool is_relaxed) {
  const Arrival how{
      .address = decoder.address(1, space),
      .amount = decoder.source(decoder.operand_count() > 2 ? decoder.operand(2) : ptx::Operand{.value = 1}, b32,
                               Role::address),
      .token = decoder.result(0, b64),
      .counts_bytes = decoder.take("expect_tx"),
      .drops = drops,
      .must_not_complete = decoder.take("noComplete"),
      .is_relaxed = is_relaxed};
  decoder.emit([how](Warp& warp) {
    const PerLane<uint64_t> addresses = addresses_of(warp, how.address);
    for_each_class(
        warp.active(), [&](int lane) { return addresses[lane]; },
        [&](uint64_t address, LaneMask lanes) { arrive_together(warp, how, address, lanes); });
  });
}

/// Calls `visit(barrier, lanes, is_over)` for the lanes that ask about the same phase of the same mbarrier.
template <class Visit>
void for_each_question(Warp& warp, const Address& address, const Slot& phase, Visit visit) {
  const PerLane<uint64_t> addresses = addresses_of(warp, address);
  const auto question = [&](int lane) { return std::pair(addresses[lane], warp.get(phase, lane) % 2); };
  for_each_class(warp.active(), question, [&](const auto& asked, LaneMask lanes) {
    // A lane may have initialised it, unknown to the others. The first and the last cannot both have.
    BarrierUse(warp, std::bit_width(lanes) - 1, asked.first, address.space);  // NOLINT(bugprone-unused-raii)
    MemoryBarrier& state = BarrierUse(warp, first_lane(lanes), asked.first, address.space).state();
    visit(state, lanes, state.phase % 2 != asked.second);
  });
}

void wait(Decoder& decoder, Space space, bool may_block, bool is_relaxed) {
  const Type phase_type = decoder.take("parity") ? b32 : b64;
  if (may_block) {
    if (decoder.operand_count() > 3) {
      decoder.operand(3);  // How long it would like to wait. Here that is until nothing else can run.
    }
    decoder.emit(
        [address = decoder.address(1, space), phase = decoder.source(2, phase_type, Role::address)](Warp& warp) {
          for_each_question(warp, address, phase, [&](MemoryBarrier& state, LaneMask lanes, bool is_over) {
            warp.park(is_over ? 0 : lanes, Wait::mbarrier, &state);
          });
        });
  }
  decoder.emit([=, address = decoder.address(1, space), phase = decoder.source(2, phase_type, Role::address),
                result = decoder.result(0, ptx::pred)](Warp& warp) {
    for_each_question(warp, address, phase, [&](MemoryBarrier& state, LaneMask lanes, bool is_over) {
      for (const int lane : Lanes{lanes}) {
        warp.set(result, lane, to_word(is_over));
      }
      if (is_over) {
        is_relaxed ? warp.order.observe(lanes, state.completed) : warp.order.acquire(lanes, state.completed);
      } else if (!may_block) {
        warp.poll(reinterpret_cast<uintptr_t>(&state) + state.phase);
      }
    });
  });
}

void mbarrier(Decoder& decoder) {
  const int operation = decoder.choose(
      {"init", "inval", "expect_tx", "complete_tx", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"});
  const Semantics semantics = take_semantics(decoder);
  const bool is_relaxed = semantics.is_strong && !semantics.acquires && !semantics.releases;
  const Space space = decoder.take_space();
  decoder.require(decoder.take_type() == b64);
  if (operation < 2) {
    (operation == 0 ? initialise : invalidate)(decoder, decoder.address(0, space));
  } else if (operation < 4) {
    change_bytes(decoder, decoder.address(0, space), operation == 2 ? 1 : -1);
  } else if (operation < 8) {
    (operation < 6 ? arrive : wait)(decoder, space, operation % 2 == 1, is_relaxed);
  } else {
    lanewise(decoder, [](uint64_t token) { return static_cast<uint32_t>(token >> 32); });
  }
}

}  // namespace

BarrierUse::BarrierUse(Warp& warp, int lane, uint64_t address, Space space) : warp_(warp), lane_(lane) {
  Accessor accessor(warp, {.space = space, .strength = Strength::strong});
  const Place place = locate(warp, accessor, lane, address);
  owner_ = &accessor.owner();
  const auto found = owner_->memory_barriers.find(place.bytes);
  if (found == owner_->memory_barriers.end() || !found->second.is_valid) {
    warp.fail(Status::wrong, "uninitialised read", lane, "uses an mbarrier that nothing has initialised");
  }
  accessor.check_read(lane, place, barrier_bytes);
  state_ = &found->second;
}

void BarrierUse::arrive(int64_t count) {
  if (count > state_->pending) {
    warp_.fail(Status::crashed, "bad barrier", lane_, "arrives at an mbarrier more often than its phase allows");
  }
  state_->pending -= static_cast<int>(count);
  complete_phase_if_due();
}

void BarrierUse::expect_bytes(int64_t bytes) {
  state_->bytes += bytes;
  if (std::abs(state_->bytes) > largest_count) {
    warp_.fail(Status::crashed, "bad barrier", lane_, "takes an mbarrier's count of bytes past 2^20 - 1");
  }
  complete_phase_if_due();
}

Epoch BarrierUse::begin_copy() {
  Epoch& loads = state_->loads;
  state_->gathered.raise(loads.row, loads.lanes, ++loads.clock);
  // Whoever sees the copy end also knows all that came before its start.
  warp_.order.release(lane_bit(lane_), state_->gathered);
  return loads;
}

void BarrierUse::complete_phase_if_due() {
  if (state_->pending == 0 && state_->bytes == 0 && (state_->expected > 0 || !state_->gathered.empty())) {
    state_->pending = state_->expected;
    ++state_->phase;
    state_->completed = state_->gathered.snapshot();
    warp_.grid().note_progress();
    for (Warp& waiting : owner_->warps) {
      waiting.wake(all_lanes, Wait::mbarrier, state_);
    }
  }
}

void decode_asynchronous_store(Decoder& decoder, bool reduces) {
  decoder.take("weak");
  take_semantics(decoder);
  decoder.require(decoder.take("mbarrier::complete_tx::bytes"));
  const Space space = decoder.take_space();
  const Combiner combiner = reduces ? take_combiner(decoder) : nullptr;
  const Payload payload = Payload(decoder).source(decoder, 1);
  decoder.require(payload.bytes() <= 16);
  decoder.emit([=, combine = reduces ? combiner(payload.type()) : nullptr, to = decoder.address(0, space),
                at = decoder.address(2, space)](Warp& warp) {
    const PerLane<uint64_t> addresses = addresses_of(warp, to);
    const PerLane<uint64_t> barriers = addresses_of(warp, at);
    PerLane<Payload::Bytes> bytes;
    payload.gather(warp, bytes);
    for (const int lane : Lanes{warp.active()}) {
      BarrierUse barrier(warp, lane, barriers[lane], space);
      Accessor accessor(warp, {.space = space, .strength = reduces ? Strength::strong : Strength::weak},
                        barrier.begin_copy());
      const Place place = accessor.locate(lane, addresses[lane], payload.bytes(), payload.bytes(), true);
      Payload::Bytes marks{};
      if (const Origin* origin = payload.gather_marks(warp, lane, marks)) {
        accessor.write(lane, place, bytes[lane].data(), payload.bytes(), marks.data(), *origin);
      } else if (reduces) {
        reduce_into(accessor, lane, place, bytes[lane].data(), payload.bytes(), payload.type().bytes(), combine);
      } else {
        accessor.write(lane, place, bytes[lane].data(), payload.bytes());
      }
      barrier.complete_bytes(static_cast<int64_t>(payload.bytes()));
    }
  });
}

void add_mbarriers(InstructionSet& set) { set["mbarrier"] = mbarrier; }

}  // namespace tiletune::emulator
