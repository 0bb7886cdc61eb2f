#pragma once

#include <chrono>
#include <thread>

#include "tuner/session.hpp"

namespace tiletune {

/// Shows a session on standard error: one line that keeps changing on a terminal, and otherwise a line a problem.
class Progress {
 public:
  Progress(const DeviceInfo& device, const std::vector<Problem>& problems);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  Observer observer();

 private:
  using Clock = std::chrono::steady_clock;

  void advance(size_t problem, double fraction);
  void finish(size_t problem, const Standing& standing);
  [[nodiscard]] std::string time_left() const;
  void tick(const std::stop_token& stop);

  const std::vector<Problem>& problems_;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_line_ = start_;
  std::mutex mutex_;
  std::vector<double> weights_;
  std::vector<double> fractions_;
  double total_ = 0;
  double done_ = 0;
  size_t finished_ = 0;
  std::string activity_ = "starting";
  std::jthread ticker_;
};

}  // namespace tiletune
