#include "app/progress.hpp"

#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "app/formats/text.hpp"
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

Progress::Progress(const DeviceInfo& device, const std::vector<Problem>& problems)
    : problems_(problems), on_terminal_(isatty(STDERR_FILENO) != 0), fractions_(problems.size()) {
  for (const Problem& problem : problems) {
    total_ += weights_.emplace_back(weight_of(problem, device));
  }
  spdlog::info("{} problem{} on {}", problems.size(), problems.size() == 1 ? "" : "s", describe(device));
  ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
}

Progress::~Progress() {
  ticker_ = {};
  std::fputs(on_terminal_ ? erase_line : "", stderr);
}

Observer Progress::observer() {
  return {.working =
              [this](size_t problem, std::string_view activity, double fraction) {
                const std::scoped_lock lock(mutex_);
                advance(problem, fraction);
                activity_ = fmt::format("{}: {}", printable(problems_[problem].name), activity);
              },
          .finished = [this](size_t problem, const Standing& standing) { finish(problem, standing); }};
}

void Progress::advance(size_t problem, double fraction) {
  done_ += weights_[problem] * (fraction - std::exchange(fractions_[problem], fraction));
}

void Progress::finish(size_t problem, const Standing& standing) {
  const std::scoped_lock lock(mutex_);
  ++finished_;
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

std::string Progress::time_left() const {
  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  if (done_ <= 0 || elapsed < 1) {
    return "time left unknown";
  }
  const auto seconds = static_cast<int64_t>(std::min(elapsed * (total_ - done_) / done_, 1e9)) + 1;
  return seconds < 120 ? fmt::format("{} s left", seconds) : fmt::format("{} min left", seconds / 60);
}

void Progress::tick(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  while (!stopped.wait_for(lock, stop, redraw_period, [&] { return stop.stop_requested(); })) {
    const std::string line = fmt::format("[{}/{}] {:.0f}%, {}; {}", finished_, problems_.size(),
                                         total_ > 0 ? 100 * done_ / total_ : 100, time_left(), activity_);
    if (on_terminal_) {
      fmt::print(stderr, "{}{}", erase_line, line.substr(0, std::min(line.find('\n'), terminal_columns() - 1)));
    } else if (Clock::now() - last_line_ > longest_silence) {
      spdlog::info("{}", line);
      last_line_ = Clock::now();
    }
  }
}

}  // namespace tiletune
