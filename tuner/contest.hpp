#pragma once

#include "tuner/candidates.hpp"
#include "tuner/jobs.hpp"
#include "tuner/settings.hpp"
#include "tuner/trial_supply.hpp"
#include "tuner/worker.hpp"

namespace tiletune {

/// What the contests of one session share.
struct Venue {
  const Settings& settings;
  const Selection& selection;
  CompilePool& pool;
  TrialSupply& trials;
  Store* store;  ///< Optional unless candidates are timed.
};

/// One problem's candidates on their way through validation, timing and the race.
class Contest {
 public:
  /// Told what is being done, and what fraction of the contest is over.
  using Report = std::function<void(std::string_view activity, double fraction)>;

  /// Takes over what the store knows, and orders the kernels and trials for the rest.
  Contest(const Venue& venue, const Problem& problem, Shelf shelf, std::vector<Candidate> candidates);

  /// Each result is in the store as soon as it is reached.
  Standing run(Worker& worker, const Report& report);

 private:
  struct Entrant : Candidate {
    PendingJob job;
    bool open = false;  ///< It has passed all that it has met so far, and has more to meet.
    bool shown = true;  ///< False for a stored winner outside the selection, which only defends its title.
  };

  void admit_champion(const Result& champion);
  void take_over(const std::vector<Result>& stored);
  [[nodiscard]] std::vector<Result> results(bool shown_only) const;
  [[nodiscard]] bool timed() const { return venue_.settings.timing != Timing::none; }
  [[nodiscard]] bool any_open() const;
  /// Whether races have named a winner both of all entrants and of those that are shown.
  [[nodiscard]] bool is_decided() const;

  /// Runs a step of an entrant's, and records the Fault that it may end in. Returns whether it went well.
  bool attempt(Entrant& entrant, const std::function<void(const Job&)>& step);
  void record(Entrant& entrant);
  void use_trial(Worker& worker, size_t index);
  void validate_and_time(Worker& worker, const Report& report);
  Reply sample(Worker& worker, SampleRequest request);
  void screen(Worker& worker, Entrant& entrant, const Job& job);
  /// It always races, so that a selection has its winner however far behind the champion it is.
  [[nodiscard]] std::optional<size_t> fastest_shown() const;
  void race(Worker& worker);
  /// Nothing if a finalist failed on the way.
  std::optional<Race> race_once(Worker& worker, const std::vector<size_t>& finalists);

  const Venue& venue_;
  const Problem& problem_;
  Shelf shelf_;
  double deadline_;
  std::vector<Entrant> entrants_;
  std::vector<Race> races_;
  std::vector<reference::InputKind> kinds_;
  std::vector<TrialSupply::Order> trials_;
  std::vector<CompilePool::Binary> inspectors_;
  PendingJob control_;
  std::optional<PendingJob> eviction_;
};

}  // namespace tiletune
