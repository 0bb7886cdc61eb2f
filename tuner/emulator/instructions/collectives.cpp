#include <fmt/core.h>

#include <algorithm>

#include "tuner/emulator/instructions/lanewise.hpp"

// What the lanes of a mask do together. Each is two steps: the lanes offer their operands and wait for each other,
// perhaps at different instructions, and then each takes its result.
namespace tiletune::emulator {
namespace {

using ptx::b32;

void meet(Warp& warp, LaneMask mask, LaneMask lanes, Meeting::Complete complete) {
  if ((lanes & ~mask) != 0) {
    warp.fail(Status::wrong, "bad lane mask", first_lane(lanes & ~mask),
              fmt::format("reaches {} with the mask {:#x}, which leaves it out", warp.instruction().opcode, mask));
  }
  if ((mask & warp.live()) == lanes) [[likely]] {
    complete(warp, lanes);
    return;
  }
  auto meeting = std::ranges::find_if(
      warp.meetings, [&](const Meeting& open) { return open.mask == mask && open.complete == complete; });
  if (meeting == warp.meetings.end()) {
    meeting = warp.meetings.insert(meeting, {.complete = complete, .mask = mask, .present = 0});
  }
  meeting->present |= lanes;
  warp.park(lanes, Wait::lanes);
  conclude_meetings(warp);
}

/// The first step. `prepare(warp)` may add to the exchange.
template <class Prepare>
void emit_offer(Decoder& decoder, const Slot& value, Meeting::Complete complete, Prepare prepare) {
  const Slot mask = decoder.source(decoder.operand_count() - 1, b32, Role::address);
  decoder.emit([=](Warp& warp) {
    Exchange& exchange = warp.exchange;
    for (const int lane : Lanes{warp.active()}) {
      exchange.offered[lane] = warp.get(value, lane);
      exchange.offered_marks[lane] = warp.has_marks() ? warp.marks(value, lane) : 0;
    }
    if (warp.marked_lanes(value) != 0) {
      exchange.origin = warp.origin(value);
    }
    prepare(warp);
    const uint32_t* masks = warp.lanes<uint32_t>(mask);
    for_each_class(
        warp.active(), [=](int lane) { return masks[lane]; },
        [&](LaneMask members, LaneMask lanes) { meet(warp, members, lanes, complete); });
  });
}

void emit_offer(Decoder& decoder, const Slot& value, Meeting::Complete complete) {
  emit_offer(decoder, value, complete, [](Warp& /*warp*/) {});
}

/// The second, for `d` or `d|p`.
void emit_receipt(Decoder& decoder, const Type& type) {
  const auto [result, predicate] = decoder.result_pair(0, type);
  decoder.emit([result = result, predicate = predicate](Warp& warp) {
    const Exchange& exchange = warp.exchange;
    for (const int lane : Lanes{warp.active()}) {
      warp.set(result, lane, exchange.received[lane]);
      warp.set(predicate, lane, to_word(has_lane(exchange.predicates, lane)));
      if (exchange.received_marks[lane] != 0) [[unlikely]] {
        warp.mark(result, lane, exchange.received_marks[lane], exchange.origin);
      }
    }
  });
}

/// Gives each lane `result(lane)`, which depends on what all have offered.
template <class Result>
void share(Warp& warp, LaneMask present, Result result) {
  Exchange& exchange = warp.exchange;
  const bool is_marked = lanes_where(present, [&](int lane) { return exchange.offered_marks[lane] != 0; }) != 0;
  for (const int lane : Lanes{present}) {
    exchange.received[lane] = result(lane);
    exchange.received_marks[lane] = is_marked ? UINT64_MAX : 0;
  }
}

void set_predicates(Warp& warp, LaneMask lanes, LaneMask holding) {
  warp.exchange.predicates = (warp.exchange.predicates & ~lanes) | holding;
}

void complete_shuffle(Warp& warp, LaneMask present) {
  Exchange& exchange = warp.exchange;
  for (const int lane : Lanes{present}) {
    const auto from = static_cast<int>(exchange.argument[lane]);
    const bool is_there = has_lane(present, from);
    exchange.received[lane] = is_there ? exchange.offered[from] : UINT64_MAX;
    exchange.received_marks[lane] = is_there ? exchange.offered_marks[from] : UINT64_MAX;
    if (!is_there) [[unlikely]] {
      exchange.origin = {.site = warp.instruction().site, .thread = warp.thread(lane)};
    }
  }
}

void shuffle(Decoder& decoder) {
  decoder.require(decoder.take("sync") && decoder.take_type() == b32 && decoder.operand_count() == 5);
  const int mode = decoder.choose({"up", "down", "bfly", "idx"});
  const Slot distance = decoder.source(2, b32, Role::control);
  const Slot limits = decoder.source(3, b32, Role::control);
  emit_offer(decoder, decoder.source(1, b32), complete_shuffle, [=](Warp& warp) {
    LaneMask inside = 0;
    for (const int lane : Lanes{warp.active()}) {
      const auto b = static_cast<int>(warp.lanes<uint32_t>(distance)[lane] % 32);
      const uint32_t c = warp.lanes<uint32_t>(limits)[lane];
      const auto segment = static_cast<int>((c >> 8) % 32);
      const int last = (lane & segment) | (static_cast<int>(c % 32) & ~segment);
      const int from = std::array{lane - b, lane + b, lane ^ b, (lane & segment) | (b & ~segment)}[mode];
      const bool is_inside = mode == 0 ? from >= last : from <= last;
      warp.exchange.argument[lane] = is_inside ? from : lane;
      inside |= is_inside ? lane_bit(lane) : 0;
    }
    set_predicates(warp, warp.active(), inside);
  });
  emit_receipt(decoder, b32);
}

template <uint64_t (*Verdict)(LaneMask ayes, LaneMask present)>
void complete_vote(Warp& warp, LaneMask present) {
  const LaneMask ayes = lanes_where(present, [&](int lane) { return warp.exchange.offered[lane] != 0; });
  share(warp, present, [&](int /*lane*/) { return Verdict(ayes, present); });
}

uint64_t all_agree(LaneMask ayes, LaneMask present) { return to_word(ayes == present); }
uint64_t any_agrees(LaneMask ayes, LaneMask /*present*/) { return to_word(ayes != 0); }
uint64_t is_uniform(LaneMask ayes, LaneMask present) { return to_word(ayes == 0 || ayes == present); }
uint64_t ballot(LaneMask ayes, LaneMask /*present*/) { return ayes; }

void vote(Decoder& decoder) {
  constexpr std::array modes{complete_vote<all_agree>, complete_vote<any_agrees>, complete_vote<is_uniform>,
                             complete_vote<ballot>};
  decoder.require(decoder.take("sync") && decoder.operand_count() == 3);
  emit_offer(decoder, decoder.source(1, ptx::pred), modes.at(decoder.choose({"all", "any", "uni", "ballot"})));
  emit_receipt(decoder, decoder.take_type());
}

LaneMask equals(const Warp& warp, LaneMask present, int lane) {
  return lanes_where(present, [&](int other) { return warp.exchange.offered[other] == warp.exchange.offered[lane]; });
}

void match(Decoder& decoder) {
  constexpr std::array<Meeting::Complete, 2> modes{
      [](Warp& warp, LaneMask present) { share(warp, present, [&](int lane) { return equals(warp, present, lane); }); },
      [](Warp& warp, LaneMask present) {
        const LaneMask result = equals(warp, present, first_lane(present)) == present ? present : 0;
        share(warp, present, [&](int /*lane*/) { return result; });
        set_predicates(warp, present, result);
      }};
  decoder.require(decoder.take("sync") && decoder.operand_count() == 3);
  emit_offer(decoder, decoder.source(1, decoder.take_type()), modes.at(decoder.choose({"any", "all"})));
  emit_receipt(decoder, b32);
}

template <class T, class Combine>
void complete_reduction(Warp& warp, LaneMask present) {
  auto total = static_cast<T>(warp.exchange.offered[first_lane(present)]);
  for (const int lane : Lanes{present & (present - 1)}) {
    total = Combine()(total, static_cast<T>(warp.exchange.offered[lane]));
  }
  share(warp, present, [&](int /*lane*/) { return static_cast<uint32_t>(total); });
}

template <class T>
constexpr std::array reductions{complete_reduction<uint32_t, std::plus<>>,
                                complete_reduction<T, std::remove_const_t<decltype(std::ranges::min)>>,
                                complete_reduction<T, std::remove_const_t<decltype(std::ranges::max)>>,
                                complete_reduction<uint32_t, std::bit_and<>>,
                                complete_reduction<uint32_t, std::bit_or<>>,
                                complete_reduction<uint32_t, std::bit_xor<>>};

void reduce(Decoder& decoder) {
  const int operation = decoder.choose({"add", "min", "max", "and", "or", "xor"});
  const Type type = decoder.take_type();
  decoder.require(decoder.take("sync") && !type.is_float() && type.bits == 32 && decoder.operand_count() == 3);
  emit_offer(decoder, decoder.source(1, b32),
             (type.is_signed() ? reductions<int32_t> : reductions<uint32_t>).at(operation));
  emit_receipt(decoder, b32);
}

Slot nothing(Decoder& decoder) { return decoder.source(ptx::Operand(), b32); }

void elect(Decoder& decoder) {
  decoder.require(decoder.take("sync") && decoder.operand_count() == 2);
  emit_offer(decoder, nothing(decoder), [](Warp& warp, LaneMask present) {
    share(warp, present, [&](int /*lane*/) { return first_lane(present); });
    set_predicates(warp, present, lane_bit(first_lane(present)));
  });
  emit_receipt(decoder, b32);
}

void active_mask(Decoder& decoder) {
  decoder.emit([result = decoder.result(0, decoder.take_type())](Warp& warp) {
    for (const int lane : Lanes{warp.active()}) {
      warp.set(result, lane, warp.active());
    }
  });
}

}  // namespace

void conclude_meetings(Warp& warp) {
  std::erase_if(warp.meetings, [&](const Meeting& meeting) {
    const bool is_full = (meeting.mask & warp.live()) == meeting.present;
    if (is_full) {
      meeting.complete(warp, meeting.present);
      warp.wake(meeting.present, Wait::lanes);
    }
    return is_full;
  });
}

void decode_warp_barrier(Decoder& decoder) {
  decoder.require(decoder.take("sync"));
  emit_offer(decoder, nothing(decoder), [](Warp& warp, LaneMask present) {
    VectorClock gathered;
    warp.order.release(present, gathered);
    warp.order.assume(present, std::move(gathered).snapshot());
  });
}

void add_warp_collectives(InstructionSet& set) {
  set.insert({{"shfl", shuffle},
              {"vote", vote},
              {"match", match},
              {"redux", reduce},
              {"elect", elect},
              {"activemask", active_mask}});
}

}  // namespace tiletune::emulator
