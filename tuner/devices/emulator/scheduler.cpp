#include "tuner/devices/emulator/scheduler.hpp"

// Boost's raw contexts switch in a few nanoseconds, and may be abandoned without unwinding a kernel's stack.
namespace tiletune::emulator {

namespace context = boost::context::detail;

void Scheduler::start(context::transfer_t from) {
  auto& self = *static_cast<Scheduler*>(from.data);
  self.home_ = from.fctx;
  try {
    (*self.body_)(self.current_);
  } catch (...) {
    self.thrown_ = std::current_exception();
  }
  self.fibers_[self.current_].finished = true;
  self.block();
}

std::vector<int> Scheduler::run(int units, const std::function<void(int)>& body, void (*switched)(int unit)) {
  body_ = &body;
  current_stack_bytes_ = stack_bytes;
  ready_.clear();
  while (std::ssize(fibers_) < units) {
    fibers_.push_back({.stack = map_private(stack_bytes)});
  }
  for (int unit = 0; unit < units; ++unit) {
    // Staggered, so that the tops of the stacks do not all fall into the same cache sets.
    const size_t usable = stack_bytes - (static_cast<size_t>(unit % 16) * 256);
    fibers_[unit].context = context::make_fcontext(fibers_[unit].stack.get() + usable, usable, start);
    fibers_[unit].finished = false;
    wake(unit);
  }
  while (!ready_.empty()) {
    current_ = ready_.front();
    ready_.pop_front();
    Fiber& fiber = fibers_[current_];
    current_stack_ = reinterpret_cast<uintptr_t>(fiber.stack.get());
    switched(current_);
    fiber.context = context::jump_fcontext(fiber.context, this).fctx;
    if (thrown_) {
      std::rethrow_exception(std::exchange(thrown_, nullptr));
    }
  }
  std::vector<int> waiting;
  for (int unit = 0; unit < units; ++unit) {
    if (!fibers_[unit].finished) {
      waiting.push_back(unit);
    }
  }
  return waiting;
}

void Scheduler::step_outside() {
  current_ = 0;
  current_stack_ = 0;
  current_stack_bytes_ = SIZE_MAX;
}

void Scheduler::block() { home_ = context::jump_fcontext(home_, nullptr).fctx; }

void Scheduler::yield() {
  if (!ready_.empty()) {
    wake(current_);
    block();
  }
}

}  // namespace tiletune::emulator
