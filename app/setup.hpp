#pragma once

#include <deque>

#include "app/options.hpp"
#include "tuner/session.hpp"

// From options to what the tuner takes. Whatever selects nothing is an InputError.
namespace tiletune {

/// Whether a name passes a list of patterns. An empty list lets all through.
bool passes(const std::vector<std::string>& patterns, const std::string& name);

/// The problems that pass `--filter`, which may be none. Says what became of imported entries.
std::vector<Problem> read_filtered(const std::vector<std::string>& sources, const Options& options);

/// Those of all sources.
std::vector<Problem> read_problems(const Options& options);

[[noreturn]] void reject_empty_filter(const Options& options);

/// The built-in strategies, and the user's own.
class Strategies {
 public:
  explicit Strategies(const Options& options);

  [[nodiscard]] const std::deque<Strategy>& own() const { return own_; }
  [[nodiscard]] std::vector<const Strategy*> all() const;
  [[nodiscard]] const Strategy& named(const std::string& name) const;
  /// With `own_first`, a user's kernels stand alone unless `--strategy` says otherwise.
  [[nodiscard]] Selection select(bool own_first) const;

 private:
  const Options& options_;
  std::deque<Strategy> own_;
};

/// Removes the problems that have no selected candidate on this device.
std::vector<Problem> covered(std::vector<Problem> problems, const Selection& selection, const DeviceInfo& device);

[[noreturn]] void reject_empty_selection(const std::vector<DeviceInfo>& devices);

/// Devices of one model, which share the problems among them.
using Fleet = std::vector<DeviceInfo>;

/// `--device`, else the first GPU, else the CPU. Automatic shards on one machine take a GPU each.
std::vector<Fleet> chosen_fleets(const Options& options);

std::vector<DeviceInfo> first_of_each(const std::vector<Fleet>& fleets);

/// For commands that take one device.
DeviceInfo chosen_device(const Options& options);

/// The same, but the emulator where only it can run what is selected.
DeviceInfo device_for(const Options& options, const Selection& selection, const std::vector<Problem>& problems);

/// Adds the device and the options to the settings, and checks that the problems fit into memory.
Settings settings_for(const Options& options, const DeviceInfo& device, const std::vector<Problem>& problems,
                      Settings settings = {});

/// An agenda on a fleet.
struct Leg {
  DeviceInfo device;
  Agenda agenda;
  std::unique_ptr<Session> session;
};

/// Keeps this shard's problems, and completes the settings from the options.
Leg leg_for(Agenda agenda, const Fleet& fleet, const Options& options, const Settings& settings);

/// For commands that run one candidate on one problem.
Problem only_problem(const Options& options);

/// The selected candidate that is likeliest to be fast, or on the emulator to be quick.
Candidate likeliest_candidate(const Problem& problem, const DeviceInfo& device, const Selection& selection);

}  // namespace tiletune
