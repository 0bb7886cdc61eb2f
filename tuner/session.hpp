#pragma once

#include <chrono>
#include <functional>

#include "tuner/candidates.hpp"
#include "tuner/devices/compile_pool.hpp"
#include "tuner/settings.hpp"

namespace tiletune {

/// Follows a session. Calls come from any thread, at any time.
struct Observer {
  /// What the calling thread does from now on, which is nothing if `activity` is empty. `fraction` is of this problem's
  /// own work.
  std::function<void(size_t problem, std::string_view activity, double fraction)> working = [](const auto&...) {};
  std::function<void(size_t problem, const Standing& standing)> finished = [](const auto&...) {};
};

struct Agenda {
  std::vector<Problem> problems;
  Selection selection;
  /// May skip some of a problem's candidates.
  std::function<void(const Problem&, std::vector<Candidate>&)> thin_out = [](auto&...) {};
  /// With one, each problem's wide space is searched until then, in place of its selection.
  std::optional<std::chrono::steady_clock::time_point> deadline;
};

/// Runs agendas on one device.
class Session {
 public:
  /// Throws a MachineError if the device has no compiler.
  explicit Session(Settings settings) : settings_(std::move(settings)), pool_(settings_.device, settings_.threads) {}

  /// Returns a standing for each problem. A store is needed only for timing.
  std::vector<Standing> run(const Agenda& agenda, Store* store, const Observer& observer = {});

 private:
  Settings settings_;
  CompilePool pool_;
};

}  // namespace tiletune
