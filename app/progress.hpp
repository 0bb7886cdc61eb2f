#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "tuner/session.hpp"

namespace tiletune {

/// Shows a session on standard error: one line that keeps changing on a terminal, and otherwise a line a problem.
class Progress {
 public:
  Progress(const DeviceInfo& device, const Agenda& agenda);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  Observer observer();

  /// Prints where the time went.
  void account_for_time();

 private:
  using Clock = std::chrono::steady_clock;

  /// What one thread is doing.
  struct Stint {
    std::string activity;
    Clock::time_point since;
  };

  void work(size_t problem, std::string_view activity, double fraction);
  void advance(size_t problem, double fraction);
  void finish(size_t problem, const Standing& standing);
  [[nodiscard]] double elapsed() const;
  [[nodiscard]] double fraction_done() const;
  [[nodiscard]] std::string time_left() const;
  void tick(const std::stop_token& stop);

  const std::vector<Problem>& problems_;
  std::optional<Clock::time_point> deadline_;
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
  std::map<std::thread::id, Stint> stints_;
  std::map<std::string, double> seconds_;
  int64_t measured_ = 0;
  std::jthread ticker_;
};

}  // namespace tiletune
