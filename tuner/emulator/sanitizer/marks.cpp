#include <fmt/core.h>

#include <algorithm>

#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/module.hpp"

// What the sanitizer follows through registers. Compilers load more than the source reads, so a read of unwritten
// memory only marks its bits. The mark is a finding once it reaches a global store, an address or a branch.
namespace tiletune::emulator {
namespace {

uint64_t spread(uint64_t marks) { return marks != 0 ? UINT64_MAX : 0; }

uint64_t spread_in_halves(uint64_t marks) { return (spread(marks & 0xFFFF) & 0xFFFF) | (spread(marks >> 16) << 16); }

}  // namespace

void Warp::prepare_marks(Frame& frame) {
  frame.marks.assign(frame.registers.size(), {});
  frame.origins.resize(frame.registers.size());
  frame.no_marks.resize(frame.function->constants.size() * sizeof(uint64_t) / Slot::narrow_bytes);
}

std::span<const Slot> Warp::sources() const {
  return std::span(frame().function->slots).first(instruction().first_result).subspan(instruction().first_source);
}

std::span<const Slot> Warp::results() const {
  return std::span(frame().function->slots).first(instruction().end_of_results).subspan(instruction().first_result);
}

uint64_t Warp::marks(const Slot& slot, int lane) const {
  if (!has_marks_ || slot.is_constant()) {
    return 0;
  }
  const Frame::Line* line = &frame().marks[slot.number()];
  return (slot.is_wide ? reinterpret_cast<const uint64_t*>(line)[lane]
                       : reinterpret_cast<const uint32_t*>(line)[lane]) &
         ptx::low_bits(slot.bits);
}

LaneMask Warp::marked_lanes(const Slot& slot) const {
  if (!has_marks_ || slot.is_constant()) {
    return 0;
  }
  const auto words =
      std::span(reinterpret_cast<const uint64_t*>(&frame().marks[slot.number()]), slot.is_wide ? 32 : 16);
  uint64_t any = 0;
  for (const uint64_t word : words) {
    any |= word;
  }
  return any == 0 ? 0 : lanes_where(active_, [&](int lane) { return marks(slot, lane) != 0; });
}

void Warp::mark(const Slot& slot, int lane, uint64_t bits, const Origin& origin) {
  if (!has_marks_ && bits == 0) {
    return;
  }
  if (!std::exchange(has_marks_, true)) {
    std::ranges::for_each(frames_, [this](Frame& frame) { prepare_marks(frame); });
  }
  Frame::Line* line = &frame().marks[slot.number()];
  if (slot.is_wide) {
    reinterpret_cast<uint64_t*>(line)[lane] = bits;
  } else {
    reinterpret_cast<uint32_t*>(line)[lane] = static_cast<uint32_t>(bits);
  }
  if (bits != 0) {
    frame().origins[slot.number()] = origin;
  }
}

void Warp::report_mark(const Origin& origin, std::string_view use) const {
  const Module& module = grid_.kernel().module();
  const ThreadId& thread = origin.thread;
  const std::string deed =
      origin.region == nullptr
          ? "receives an undefined value, such as one from a lane that takes no part in a shuffle"
          : fmt::format("reads {}, which nothing has written before it; a write or a barrier is missing",
                        origin.region->describe(static_cast<int64_t>(origin.offset)));
  throw Fault(
      Status::wrong,
      fmt::format(
          "uninitialised read: at {}, {} {}. The value reaches {} at {}", module.source_line(origin.site),
          grid_.who({.cluster = thread.cluster, .lanes = lane_bit(thread.lane), .row = thread.own_row(Actor::thread)}),
          deed, use, module.source_line(instruction().site)));
}

void Warp::check_guard(const Instruction& instruction) const {
  if (instruction.guard != Instruction::unguarded) {
    const Slot guard{.offset = instruction.guard, .bits = 32};
    if (lanes_where(current_.lanes, [&](int lane) { return marks(guard, lane) != 0; }) != 0) {
      report_mark(origin(guard), "a branch");
    }
  }
}

uint64_t Warp::combined_marks(int lane) const {
  const std::span<const Slot> operands = sources();
  uint64_t all = 0;
  for (const Slot& slot : operands) {
    all |= slot.role == Role::data ? marks(slot, lane) : spread(marks(slot, lane));
  }
  const auto known_ones = [&](size_t i) { return get(operands[i], lane) & ~marks(operands[i], lane); };
  const auto known_zeros = [&](size_t i) { return ~get(operands[i], lane) & ~marks(operands[i], lane); };
  switch (instruction().marks) {
    case MarkRule::halves:
      return spread_in_halves(all);
    case MarkRule::pair: {
      const int half = results().front().bits / 2;
      return (spread(marks(operands[0], lane)) << half) | (spread(marks(operands[1], lane)) & ptx::low_bits(half));
    }
    case MarkRule::bitwise:
      return all;
    case MarkRule::conjunction:
      return all & ~known_zeros(0) & ~known_zeros(1);
    case MarkRule::disjunction:
      return all & ~known_ones(0) & ~known_ones(1);
    default:
      return spread(all);
  }
}

/// Runs the instruction on the marks in place of the values.
void Warp::move_marks() {
  banks_[0] = reinterpret_cast<std::byte*>(frame().marks.data());
  banks_[1] = reinterpret_cast<std::byte*>(frame().no_marks.data());
  instruction().run(*this);
  use_frame(frame());
}

void Warp::propagate_marks() {
  const Slot* marked = nullptr;
  LaneMask misguided = 0;
  for (const Slot& slot : sources()) {
    const LaneMask lanes = marked_lanes(slot);
    if (lanes != 0 && slot.role == Role::address) {
      report_mark(origin(slot), "an address");
    }
    marked = lanes != 0 ? &slot : marked;
    misguided |= slot.role == Role::control ? lanes : 0;
  }
  if (instruction().marks == MarkRule::own) {
    return;
  }
  if (marked == nullptr) {
    for (const Slot& result : results()) {
      for (const int lane : Lanes{marked_lanes({.offset = result.offset, .bits = 64, .is_wide = result.is_wide})}) {
        mark(result, lane, 0, {});
      }
    }
  } else {
    mark_results(Origin(origin(*marked)), misguided);
  }
}

void Warp::mark_results(const Origin& from, LaneMask misguided) {
  const bool is_moved = instruction().marks == MarkRule::moved;
  if (is_moved) {
    move_marks();
  }
  const Lanes combining{is_moved ? misguided : active_};
  PerLane<uint64_t> bits{};
  for (const int lane : combining) {
    bits[lane] = combined_marks(lane);
  }
  for (const Slot& result : results()) {
    for (const int lane : combining) {
      mark(result, lane, bits[lane], from);
    }
    if (is_moved) {
      frame().origins[result.number()] = from;
    }
  }
}

bool Warp::is_in_flight(const Slot& slot) const {
  return !slot.is_constant() && frame().product_groups[slot.number()] >
                                    order.knowledge(first_lane(active_)).own[static_cast<int>(Actor::product)];
}

/// A wgmma's accumulators may be copied before its wait, as compilers do at the ends of loops, but not used.
void Warp::track_products() {
  if (instruction().opcode.starts_with("wgmma")) {
    return;
  }
  std::vector<uint32_t>& groups = frame().product_groups;
  uint32_t copied = 0;
  for (const Slot& slot : sources()) {
    if (instruction().is_copy) {
      copied = std::max(copied, slot.is_constant() ? 0 : groups[slot.number()]);
    } else if (is_in_flight(slot)) {
      fail(Status::wrong, "use of an asynchronous operation before its wait", first_lane(active_),
           "reads the accumulators of a wgmma that it has not waited for");
    }
  }
  for (const Slot& slot : results()) {
    groups[slot.number()] = copied;
  }
}

}  // namespace tiletune::emulator
