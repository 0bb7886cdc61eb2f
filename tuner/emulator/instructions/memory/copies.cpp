#include <fmt/core.h>

#include "tuner/emulator/instructions/memory/mbarriers.hpp"
#include "tuner/emulator/instructions/memory/payload.hpp"

// cp.async. The bytes move at once, but belong to the copy until someone has waited for it.
namespace tiletune::emulator {
namespace {

struct Copy {
  Address to;
  Address from;
  Slot amount;
  bool is_predicated;  ///< `amount` then says whether to ignore the source.
};

template <size_t Bytes>
void run_copy(Warp& warp, const Copy& copy) {
  const PerLane<uint64_t> targets = addresses_of(warp, copy.to);
  const PerLane<uint64_t> sources = addresses_of(warp, copy.from);
  Accessor writer(warp, {.space = Space::shared, .actor = Actor::copy});
  Accessor reader(warp, {.space = Space::global, .actor = Actor::copy});
  for (const int lane : Lanes{warp.active()}) {
    const uint64_t amount = warp.get(copy.amount, lane);
    const uint64_t present = copy.is_predicated ? (amount != 0 ? 0 : Bytes) : amount;
    if (present > Bytes) {
      warp.fail(Status::crashed, "bad copy", lane, fmt::format("asks cp.async for {} of {} bytes", present, Bytes));
    }
    const Place to = writer.locate(lane, targets[lane], Bytes, Bytes, true);
    writer.copy(lane, to, present > 0 ? reader.read(lane, sources[lane], present, Bytes) : Place{}, present, Bytes);
  }
}

void copy(Decoder& decoder) {
  const size_t operands = decoder.operand_count() - (decoder.has("L2::cache_hint") ? 1 : 0);
  take_cache_hints(decoder);
  decoder.require(decoder.take_space() == Space::shared && decoder.take_space() == Space::global);
  const int64_t bytes = decoder.constant(2);
  if (bytes != 4 && bytes != 8 && bytes != 16) {
    decoder.reject("the size must be 4, 8 or 16");
  }
  const ptx::Operand& amount = decoder.operand(operands > 3 ? 3 : 2);
  const bool is_predicated =
      amount.kind == ptx::Operand::Kind::reg && decoder.source_function().register_bits[amount.index] == 1;
  const Copy decoded{.to = decoder.address(0, Space::shared),
                     .from = decoder.address(1, Space::global),
                     .amount = decoder.source(amount, is_predicated ? ptx::pred : ptx::b32, Role::address),
                     .is_predicated = is_predicated};
  const auto run = bytes == 16 ? run_copy<16> : (bytes == 8 ? run_copy<8> : run_copy<4>);
  decoder.emit([=](Warp& warp) { run(warp, decoded); });
}

/// An mbarrier's phase waits for the thread's copies so far.
void track_by_mbarrier(Decoder& decoder) {
  decoder.require(decoder.take("arrive") && decoder.take("b64"));
  const bool is_arrival = decoder.take("noinc");
  decoder.emit([is_arrival, address = decoder.address(0, decoder.take_space())](Warp& warp) {
    const PerLane<uint64_t> addresses = addresses_of(warp, address);
    const Epoch copies = warp.order.epoch(Actor::copy, 0);
    warp.order.close_group(Actor::copy);
    for (const int lane : Lanes{warp.active()}) {
      BarrierUse barrier(warp, lane, addresses[lane], address.space);
      barrier.state().gathered.raise(copies.row, lane_bit(lane), copies.clock);
      barrier.arrive(is_arrival ? 1 : 0);
    }
  });
}

void asynchronous_copy(Decoder& decoder) {
  const bool reduces = decoder.take("reduce");
  decoder.require(decoder.take("async"));
  if (decoder.take("bulk")) {
    decode_bulk_copy(decoder, reduces);
    return;
  }
  decoder.require(!reduces);
  if (decoder.take("commit_group")) {
    decoder.emit([](Warp& warp) { warp.order.commit(Actor::copy, warp.active()); });
  } else if (decoder.take("wait_group")) {
    decoder.emit([pending = decoder.constant(0)](Warp& warp) { warp.order.wait(Actor::copy, warp.active(), pending); });
  } else if (decoder.take("wait_all")) {
    decoder.emit([](Warp& warp) {
      warp.order.commit(Actor::copy, warp.active());
      warp.order.wait(Actor::copy, warp.active(), 0);
    });
  } else {
    decoder.take("mbarrier") ? track_by_mbarrier(decoder) : copy(decoder);
  }
}

}  // namespace

void add_copies(InstructionSet& set) { set["cp"] = asynchronous_copy; }

}  // namespace tiletune::emulator
