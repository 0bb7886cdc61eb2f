#pragma once

#include "app/setup.hpp"
#include "tuner/session.hpp"

namespace tiletune {

/// Problems that `check` takes in the same way.
struct Batch {
  enum class Origin : uint8_t { user, gate, random };

  Origin origin;
  std::vector<Problem> problems;
};

/// The sources, the random problems, or failing both the gate suite with a few more for each user's kernel. Random
/// problems are drawn among those that the selection can run on one of the devices.
std::vector<Batch> read_batches(const Options& options, const Selection& selection,
                                const std::vector<DeviceInfo>& devices);

/// What to run of a batch on one device.
Agenda agenda_for(const Batch& batch, const Options& options, Selection selection, const DeviceInfo& device);

}  // namespace tiletune
