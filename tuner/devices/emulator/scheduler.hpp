#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <deque>
#include <exception>
#include <functional>
#include <vector>

#include "tuner/system/mapping.hpp"

namespace tiletune::emulator {

/// Runs the units of one cube in turns, each on a stack of its own.
class Scheduler {
 public:
  /// CUDA allows a unit 512 KiB of local memory.
  static constexpr size_t stack_bytes = size_t{1} << 20;

  /// Runs `body(unit)` for each unit until none can go on, calling `switched` whenever one takes its turn.
  /// Returns the units that are left waiting. What a unit throws comes out here, and abandons the others.
  std::vector<int> run(int units, const std::function<void(int)>& body, void (*switched)(int unit));

  [[nodiscard]] int current() const { return current_; }
  [[nodiscard]] bool on_own_stack(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - current_stack_ < current_stack_bytes_;
  }
  /// Until the next run, all memory counts as unit 0's own, for code that runs outside any cube.
  void step_outside();

  /// Suspends the running unit until another wakes it.
  void block();
  void wake(int unit) { ready_.push_back(unit); }
  void yield();

 private:
  struct Fiber {
    Memory stack;
    boost::context::detail::fcontext_t context = nullptr;
    bool finished = false;
  };

  static void start(boost::context::detail::transfer_t from);

  std::vector<Fiber> fibers_;
  std::deque<int> ready_;
  int current_ = 0;
  uintptr_t current_stack_ = 0;
  size_t current_stack_bytes_ = 0;
  boost::context::detail::fcontext_t home_ = nullptr;
  const std::function<void(int)>* body_ = nullptr;
  std::exception_ptr thrown_;
};

}  // namespace tiletune::emulator
