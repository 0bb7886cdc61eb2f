#pragma once

#include <memory>

#include "tuner/session.hpp"

namespace tiletune {

/// Some candidates of one problem.
struct Round {
  size_t problem = 0;
  std::vector<Candidate> candidates;
  /// Its contest may be set up only once the earlier ones are over, because it takes over their results.
  bool waits = false;
};

/// Decides what a session measures next. Calls come from any thread, but one at a time.
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// Rounds are asked for ahead of their turn, so that their kernels compile meanwhile. `is_needed` says that none is
  /// waiting.
  virtual std::optional<Round> next(bool is_needed) = 0;
  /// Whether a round that has come to its turn should still be run.
  virtual bool begin(size_t /*problem*/) { return true; }
  virtual void end(size_t problem, Standing standing) = 0;
  /// A standing for each problem.
  virtual std::vector<Standing> conclude() = 0;
};

/// Each problem once, with all its selected candidates.
std::unique_ptr<Schedule> full_schedule(const Agenda& agenda, const DeviceInfo& device, const Observer& observer);

/// Searches until the agenda's deadline.
std::unique_ptr<Schedule> budget_schedule(const Agenda& agenda, const Environment& environment, Store& store,
                                          const std::vector<Shelf>& shelves, bool reuse, const Observer& observer);

}  // namespace tiletune
