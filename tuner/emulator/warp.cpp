#include "tuner/emulator/warp.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/instructions/instructions.hpp"
#include "tuner/emulator/module.hpp"

namespace tiletune::emulator {
namespace {

constexpr size_t most_frames = 1024;
/// Lanes in a long loop keep the others waiting for this many turns, so that most warps come together again.
constexpr int most_divergent_turns = 256;

}  // namespace

Frame& Warp::add_frame(const Function& function, int depth) {
  if (frames_.size() == most_frames) {
    fail(Status::crashed, "stack overflow", first_lane(active_), fmt::format("is {} calls deep", depth));
  }
  Frame& frame = frames_.emplace_back(
      Frame{.function = &function, .depth = depth, .number = static_cast<uint32_t>(frames_.size())});
  frame.registers.resize(function.register_bytes / Slot::narrow_bytes);
  frame.product_groups.resize(function.has_wgmma ? frame.registers.size() : 0);
  frame.local.resize(size_t{function.local_bytes} * warp_size);
  frame.local_written.resize(frame.local.size());
  if (has_marks_) {
    prepare_marks(frame);
  }
  return frame;
}

void Warp::start(LaneMask lanes, const Snapshot& told) {
  has_marks_ = false;
  Frame& entry = frames_.empty() ? add_frame(grid_.kernel().entry(), 0) : frames_.front();
  // A register that nothing has written holds the same as such memory.
  std::fill_n(reinterpret_cast<std::byte*>(entry.registers.data()), entry.function->lasting_bytes, std::byte{0xFF});
  std::ranges::fill(entry.local, std::byte{0xFF});
  std::ranges::fill(entry.local_written, std::byte{0});
  std::ranges::fill(entry.product_groups, 0);
  live_ = lanes;
  groups_ = {{.frame = &entry, .lanes = lanes, .last = entry.function->code.data()}};
  current_ = groups_.front();
  order.start({.cluster = block_.cluster->serial,
               .warp = static_cast<uint16_t>((block_.rank * grid_.warps_per_block()) + index_),
               .block = static_cast<uint8_t>(block_.rank)},
              told);
  at_barrier = {};
  at_cluster_barrier = 0;
  last_bulk_store = {};
  has_fenced_products = false;
  registers = grid_.kernel().registers();
  polls_ = {};
}

Frame& Warp::frame_for_call(const Function& function) {
  const int depth = frame().depth + 1;
  const auto found = std::ranges::find_if(
      frames_, [&](const Frame& frame) { return frame.function == &function && frame.depth == depth; });
  return found != frames_.end() ? *found : add_frame(function, depth);
}

void Warp::use_frame(Frame& frame) {
  auto* const registers_bank = reinterpret_cast<std::byte*>(frame.registers.data());
  auto* const constants = reinterpret_cast<std::byte*>(const_cast<uint64_t*>(frame.function->constants.data()));
  banks_ = {registers_bank, constants, registers_bank, constants};
}

void Warp::add_group(const Group& group) {
  if (group.lanes == 0) {
    return;
  }
  // Lanes that wait for the rest of their warp try again whenever some of it joins them.
  const auto is_at_rest = [](const Group& one) { return one.wait == Wait::nothing || one.wait == Wait::convergence; };
  const auto same_place = std::ranges::find_if(groups_, [&](const Group& other) {
    return other.pc == group.pc && other.frame == group.frame && is_at_rest(other) && is_at_rest(group);
  });
  if (same_place == groups_.end()) {
    groups_.push_back(group);
  } else {
    same_place->lanes |= group.lanes;
    same_place->wait = Wait::nothing;
  }
}

/// Takes the lanes that are furthest behind, which brings divergent ones together where their paths join.
bool Warp::select_group() {
  const auto rank = [](const Group& group) {
    return std::tuple(group.wait != Wait::nothing || group.has_yielded, -group.frame->depth, group.pc);
  };
  const auto next = std::ranges::min_element(groups_, {}, rank);
  if (next == groups_.end() || std::get<0>(rank(*next))) {
    return false;
  }
  current_ = *next;
  groups_.erase(next);
  use_frame(*current_.frame);
  next_group_pc_ = UINT32_MAX;
  for (const Group& other : groups_) {
    if (other.frame == current_.frame && other.wait == Wait::nothing && other.pc > current_.pc) {
      next_group_pc_ = std::min(next_group_pc_, other.pc);
    }
  }
  return true;
}

int64_t Warp::run(int64_t most_steps) {
  int64_t steps = 0;
  while (select_group()) {
    steps += run_group(most_steps - steps);
    const bool is_spent = steps >= most_steps;
    if (is_spent && !groups_.empty() && ++divergent_turns_ % most_divergent_turns == 0) {
      current_.has_yielded = true;
    }
    add_group(current_);
    if (is_spent) {
      return steps;
    }
  }
  for (Group& group : groups_) {
    steps += std::exchange(group.has_yielded, false) && steps == 0 ? 1 : 0;
  }
  return steps;
}

LaneMask Warp::guarded_lanes(const Instruction& instruction) const {
  const uint32_t* predicate = lanes<uint32_t>({.offset = instruction.guard});
  LaneMask holds = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    holds |= predicate[lane] & lane_bits[lane];
  }
  return current_.lanes & (instruction.guard_negated ? ~holds : holds);
}

/// Returns whether the instruction can run now.
bool Warp::converge(const Instruction& instruction) {
  if (current_.lanes != live_) {
    retry(Wait::convergence);
    return false;
  }
  if (active_ != all_lanes) {
    fail(Status::wrong, "divergent instruction", first_lane(active_),
         fmt::format("reaches {} without the rest of its warp", instruction.opcode));
  }
  return true;
}

int64_t Warp::run_group(int64_t most_steps) {
  const Instruction* const code = frame().function->code.data();
  const bool has_wgmma = frame().function->has_wgmma;
  int64_t steps = 0;
  is_interrupted_ = false;
  do {
    const Instruction& instruction = code[current_.pc++];
    current_.last = &instruction;
    active_ = instruction.guard == Instruction::unguarded ? current_.lanes : guarded_lanes(instruction);
    if (has_marks_) [[unlikely]] {
      check_guard(instruction);
    }
    if (active_ == 0 || (instruction.needs_whole_warp && !converge(instruction))) {
      continue;
    }
    if (has_marks_) [[unlikely]] {
      propagate_marks();
    }
    if (has_wgmma) {
      track_products();
    }
    instruction.run(*this);
  } while (++steps < most_steps && !is_interrupted_ && current_.pc < next_group_pc_);
  return steps;
}

void Warp::jump(LaneMask lanes, Frame& frame, uint32_t pc) {
  if (lanes == current_.lanes && &frame == current_.frame) {
    current_.pc = pc;
    is_interrupted_ = is_interrupted_ || !groups_.empty();
  } else if (lanes != 0) {
    current_.lanes &= ~lanes;
    add_group({.frame = &frame, .pc = pc, .lanes = lanes, .last = current_.last});
    is_interrupted_ = true;
  }
}

void Warp::exit(LaneMask lanes) {
  current_.lanes &= ~lanes;
  live_ &= ~lanes;
  is_interrupted_ = true;
  finish_copies(*this, lanes);
  order.release(lanes, block_.exited);
  wake_all(Wait::convergence);
  conclude_meetings(*this);
  block_.live_warps -= live_ == 0 ? 1 : 0;
  leave_barriers(*this);
  if (block_.live_warps == 0) {
    grid_.retire(block_);
  }
}

void Warp::park(LaneMask lanes, Wait wait, const void* awaited) {
  if (lanes != 0) {
    current_.lanes &= ~lanes;
    groups_.push_back({.frame = current_.frame,
                       .pc = current_.pc,
                       .lanes = lanes,
                       .wait = wait,
                       .awaited = awaited,
                       .last = current_.last});
    is_interrupted_ = true;
  }
}

void Warp::retry(Wait wait) {
  --current_.pc;
  current_.wait = wait;
  is_interrupted_ = true;
}

void Warp::wake(LaneMask lanes, Wait wait, const void* awaited) {
  const auto is_due = [&](const Group& group) {
    return group.wait == wait && group.awaited == awaited && (group.lanes & lanes) != 0;
  };
  for (auto due = std::ranges::find_if(groups_, is_due); due != groups_.end();
       due = std::ranges::find_if(groups_, is_due)) {
    const Group woken{.frame = due->frame, .pc = due->pc, .lanes = due->lanes & lanes, .last = due->last};
    due->lanes &= ~lanes;
    if (due->lanes == 0) {
      groups_.erase(due);
    }
    add_group(woken);
    is_interrupted_ = true;
  }
}

bool Warp::wake_all(Wait wait) {
  bool has_woken = false;
  for (auto due = std::ranges::find(groups_, wait, &Group::wait); due != groups_.end();
       due = std::ranges::find(groups_, wait, &Group::wait)) {
    wake(all_lanes, wait, due->awaited);
    has_woken = true;
  }
  return has_woken;
}

void Warp::yield() {
  current_.has_yielded = true;
  is_interrupted_ = true;
}

void Warp::poll(uint64_t seen) {
  const uint64_t signature = (seen * 0x9E3779B97F4A7C15) + (uint64_t{current_.pc} << 32) + active_;
  const bool is_repeated = std::ranges::count(polls_, signature) > 0;
  grid_.note_poll(*this, is_repeated);
  if (is_repeated) {
    yield();
  } else {
    std::ranges::rotate(polls_, polls_.end() - 1);
    polls_.front() = signature;
  }
}

void Warp::fail(Status status, std::string_view kind, int lane, std::string_view deed) const {
  throw Fault(status, fmt::format("{}: at {}, {} {}", kind, grid_.kernel().module().source_line(instruction().site),
                                  grid_.who(order.epoch(Actor::thread, lane_bit(lane))), deed));
}

}  // namespace tiletune::emulator
