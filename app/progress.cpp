#include "app/progress.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "app/formats/text.hpp"
#include "app/formats/totals.hpp"
#include "app/output.hpp"

namespace tiletune {
namespace {

constexpr std::chrono::milliseconds redraw_period(100);
// A log that stays silent for long looks like a hang.
constexpr std::chrono::seconds longest_silence(30);
constexpr const char* erase_line = "\r\x1b[K";

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

/// A guess at the seconds that a problem takes: a fixed part for compiling, and a part for the reference and the calls.
double weight_of(const Problem& problem, const DeviceInfo& device) {
  constexpr std::array steps_per_second{1e11, 1e9, 1e7};
  return 1 + ((problem.flops + (100 * problem.bytes())) / steps_per_second.at(static_cast<size_t>(device.kind)));
}

}  // namespace

Progress::Progress(const DeviceInfo& device, const Agenda& agenda)
    : problems_(agenda.problems),
      deadline_(agenda.deadline),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      fractions_(problems_.size()) {
  for (const Problem& problem : problems_) {
    total_ += weights_.emplace_back(weight_of(problem, device));
  }
  spdlog::info("{} on {}", counted(static_cast<double>(problems_.size()), "problem"), describe(device));
  ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
}

Progress::~Progress() {
  ticker_ = {};
  std::fputs(on_terminal_ ? erase_line : "", stderr);
}

Observer Progress::observer() {
  return {.working = std::bind_front(&Progress::work, this), .finished = std::bind_front(&Progress::finish, this)};
}

void Progress::work(size_t problem, std::string_view activity, double fraction) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  const Stint last =
      std::exchange(stints_[std::this_thread::get_id()], {.activity = std::string(activity), .since = now});
  if (!last.activity.empty()) {
    seconds_[last.activity] += std::chrono::duration<double>(now - last.since).count();
  }
  if (!activity.empty()) {
    advance(problem, fraction);
    activity_ = fmt::format("{}: {}", printable(problems_[problem].name), activity);
  }
}

void Progress::account_for_time() {
  const std::scoped_lock lock(mutex_);
  std::multimap<double, std::string, std::greater<>> longest_first;
  double total = 0;
  for (const auto& [activity, seconds] : seconds_) {
    longest_first.emplace(seconds, activity);
    total += seconds;
  }
  // Several workers spend more than the time on the clock, and what none of them spent went into starting.
  if (elapsed() > total) {
    longest_first.emplace(elapsed() - total, "setting up");
    total = elapsed();
  }
  std::vector<std::string> shares;
  for (const auto& [seconds, activity] : longest_first) {
    if (seconds >= 0.005 * total) {
      shares.push_back(fmt::format("{:.0f}% {}", 100 * seconds / total, activity));
    }
  }
  spdlog::info("{}{} in {}: {}", on_terminal_ ? erase_line : "", counted(static_cast<double>(measured_), "candidate"),
               duration(elapsed() * 1e6), fmt::join(shares, ", "));
}

void Progress::advance(size_t problem, double fraction) {
  done_ += weights_[problem] * (fraction - std::exchange(fractions_[problem], fraction));
}

void Progress::finish(size_t problem, const Standing& standing) {
  const std::scoped_lock lock(mutex_);
  ++finished_;
  measured_ += std::ranges::count_if(
      standing.results, [](const Result& result) { return !result.reused && result.status < Status::unsupported; });
  advance(problem, 1);
  // What came from the store says nothing about the pace of the rest.
  if (std::ranges::all_of(standing.results, &Result::reused)) {
    done_ -= weights_[problem];
    total_ -= weights_[problem];
  }
  if (!on_terminal_ || standing.fails()) {
    spdlog::info("{}[{}/{}] {}: {}", on_terminal_ ? erase_line : "", finished_, problems_.size(),
                 printable(standing.problem.name), summary(standing));
    last_line_ = Clock::now();
  }
}

double Progress::elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

double Progress::fraction_done() const {
  if (deadline_) {
    return std::min(elapsed() / std::max(std::chrono::duration<double>(*deadline_ - start_).count(), 1e-9), 1.0);
  }
  return total_ > 0 ? done_ / total_ : 1;
}

std::string Progress::time_left() const {
  if (fraction_done() <= 0 || elapsed() < 1) {
    return "time left unknown";
  }
  const auto seconds = static_cast<int64_t>(std::min(elapsed() * ((1 / fraction_done()) - 1), 1e9)) + 1;
  return seconds < 120 ? fmt::format("{} s left", seconds) : fmt::format("{} min left", seconds / 60);
}

void Progress::tick(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  while (!stopped.wait_for(lock, stop, redraw_period, [&] { return stop.stop_requested(); })) {
    const std::string line = fmt::format("[{}/{}] {:.0f}%, {}; {}", finished_, problems_.size(), 100 * fraction_done(),
                                         time_left(), activity_);
    if (on_terminal_) {
      fmt::print(stderr, "{}{}", erase_line, line.substr(0, std::min(line.find('\n'), terminal_columns() - 1)));
    } else if (Clock::now() - last_line_ > longest_silence) {
      spdlog::info("{}", line);
      last_line_ = Clock::now();
    }
  }
}

}  // namespace tiletune
