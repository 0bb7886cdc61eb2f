#include "tuner/contest.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/measure/probes.hpp"
#include "tuner/race.hpp"
#include "tuner/reproduce.hpp"
#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

constexpr int screening_samples = 3;
// A candidate this many times behind the fastest gets one sample.
constexpr double hopeless_factor = 3;
constexpr int most_rematches = 2;

/// A timeout or a lack of memory may have been the machine's doing, and a later emulator may know more.
bool is_final(Status status) { return status != Status::timeout && status < Status::skipped; }

}  // namespace

Contest::Contest(const Venue& venue, const Problem& problem, Shelf shelf, std::vector<Candidate> candidates)
    : venue_(venue),
      problem_(problem),
      shelf_(shelf),
      deadline_(venue.settings.deadline(problem)),
      kinds_(reference::reference_for(problem).kinds(problem)) {
  for (Candidate& candidate : candidates) {
    entrants_.push_back({std::move(candidate)});
  }
  const std::vector<Result> stored = venue.store != nullptr ? venue.store->results(shelf) : std::vector<Result>();
  if (timed()) {
    races_ = venue.store->races(shelf);
    Standing before{.results = stored};
    before.decide(races_);
    // Reports go by the latest run, so a narrow one with another seed must not hide what a long search has found.
    if (const std::optional<Result> champion = before.best ? stored[*before.best] : venue.store->last_winner(shelf)) {
      admit_champion(*champion);
    }
  }
  take_over(stored);

  const bool needs_race = timed() && (any_open() || !is_decided());
  if (any_open() || needs_race) {
    inspectors_ = request_inspectors(problem, venue.settings.device, venue.pool);
  }
  if (needs_race) {
    control_ = PendingJob(measure::control_plan(venue.settings.device), venue.pool);
    if (venue.settings.timing == Timing::cold) {
      eviction_ = PendingJob(measure::eviction_plan(venue.settings.device), venue.pool);
    }
  }
  trials_.resize(kinds_.size());
  for (size_t i = 0; i < kinds_.size(); ++i) {
    if (any_open() || (needs_race && i + 1 == kinds_.size())) {
      trials_[i] = venue.trials.order(problem, kinds_[i], venue.settings.seed, venue.settings.fenced);
    }
  }
}

void Contest::admit_champion(const Result& champion) {
  const auto is_champion = [&](const Entrant& entrant) { return entrant.result.candidate() == champion.candidate(); };
  const auto strategy = std::ranges::find(built_in_strategies(), champion.strategy, &Strategy::name);
  if (std::ranges::any_of(entrants_, is_champion) || strategy == built_in_strategies().end()) {
    return;
  }

  const DeviceInfo& device = venue_.settings.device;
  const Tilings tilings = Selection{.breadth = Breadth::wide}.tilings(*strategy, device);
  if (const auto tiling = std::ranges::find(tilings, champion.tiling, &Tiling::text); tiling != tilings.end()) {
    entrants_.push_back({make_candidate(*strategy, *tiling, problem_, device)});
    entrants_.back().shown =
        !venue_.selection.tiling && std::ranges::count(venue_.selection.strategies, &*strategy) > 0;
  }
}

void Contest::take_over(const std::vector<Result>& stored) {
  std::map<std::string, const Result*> known;
  for (const Result& result : stored) {
    known[result.candidate()] = &result;
  }
  std::vector<Result*> new_refusals;
  for (Entrant& entrant : entrants_) {
    Result& result = entrant.result;
    const Result* earlier = known[result.candidate()];
    if (!entrant.plan) {
      const bool is_news =
          earlier == nullptr || (result.status == Status::unsupported && earlier->reason != result.reason);
      if (is_news) {
        new_refusals.push_back(&result);
      }
      result.reused = !is_news && venue_.settings.reuse;
      continue;
    }
    result.fingerprint = fingerprint(*entrant.plan, venue_.pool.toolchain());
    if (earlier != nullptr && earlier->fingerprint == result.fingerprint &&
        (entrant.is_known || ((venue_.settings.reuse || !entrant.shown) && is_final(earlier->status)))) {
      result = *earlier;
      result.reused = true;
    } else {
      entrant.open = true;
      entrant.job = PendingJob(*entrant.plan, venue_.pool);
    }
  }
  if (venue_.store != nullptr && !new_refusals.empty()) {
    venue_.store->add(shelf_, new_refusals);
  }
}

std::vector<Result> Contest::results(bool shown_only) const {
  std::vector<Result> results;
  for (const Entrant& entrant : entrants_) {
    if (entrant.shown || !shown_only) {
      results.push_back(entrant.result);
    }
  }
  return results;
}

bool Contest::any_open() const { return std::ranges::any_of(entrants_, &Entrant::open); }

bool Contest::is_decided() const { return is_settled(results(false), races_) && is_settled(results(true), races_); }

bool Contest::attempt(Entrant& entrant, const std::function<void(const Job&)>& step) {
  try {
    step(entrant.job.wait());
    return true;
  } catch (const Fault& fault) {
    Result& result = entrant.result;
    result.status = fault.status;
    result.reason = fault.what();
    result.reproduce = is_failure(fault.status) ? reproduce_command(problem_, entrant, venue_.settings) : "";
    result.samples_us.clear();
    result.reused = false;
    record(entrant);
    return false;
  }
}

void Contest::record(Entrant& entrant) {
  entrant.open = false;
  if (venue_.store != nullptr) {
    venue_.store->add(shelf_, std::array{&entrant.result});
  }
}

void Contest::use_trial(Worker& worker, size_t index) {
  worker.use({});  // Lets go of the last trial's memory first.
  Trial trial = std::exchange(trials_[index], nullptr)();
  trial.header.inspectors = wait_for_all(inspectors_);
  worker.use(std::move(trial));
}

Reply Contest::sample(Worker& worker, SampleRequest request) {
  if (eviction_) {
    request.eviction = eviction_->require();
  }
  return worker.sample(request, deadline_);
}

void Contest::screen(Worker& worker, Entrant& entrant, const Job& job) {
  std::optional<double> limit;
  for (const Entrant& other : entrants_) {
    if (other.result.is_timed() && other.result.vendor == entrant.result.vendor) {
      limit = std::min(limit.value_or(INFINITY), hopeless_factor * median(other.result.samples_us));
    }
  }
  entrant.result.samples_us =
      sample(worker, {.job = job, .samples = screening_samples, .give_up_above_us = limit, .inspect = true}).samples_us;
}

void Contest::validate_and_time(Worker& worker, const Report& report) {
  // The likeliest winners go first, so that the hopeless are known as such.
  std::vector<Entrant*> order;
  std::ranges::transform(entrants_, std::back_inserter(order), [](Entrant& entrant) { return &entrant; });
  std::erase_if(order, [](const Entrant* entrant) { return !entrant->open; });
  std::ranges::stable_sort(order, {}, [](const Entrant* entrant) { return entrant->plan ? entrant->plan->cycles : 0; });

  for (size_t kind = 0; kind < kinds_.size() && any_open(); ++kind) {
    const bool last = kind + 1 == kinds_.size();
    const auto fraction = [&](size_t done) {
      return (0.9 * static_cast<double>((kind * order.size()) + done) /
              static_cast<double>(kinds_.size() * order.size()));
    };
    report("references", fraction(0));
    use_trial(worker, kind);
    for (size_t done = 0; done < order.size(); ++done) {
      Entrant& entrant = *order[done];
      report("compiling", fraction(done));
      const bool is_due = entrant.open && (kinds_[kind].binds_vendors || !entrant.result.vendor);
      const bool passed = is_due && attempt(entrant, [&](const Job& job) {
                            report("validating", fraction(done));
                            worker.validate(job, deadline_);
                            if (last && timed()) {
                              report("timing", fraction(done));
                              screen(worker, entrant, job);
                            }
                          });
      if (passed && last) {
        report("storing", fraction(done));
        record(entrant);
      }
    }
  }
}

std::optional<Race> Contest::race_once(Worker& worker, const std::vector<size_t>& finalists) {
  struct Abandoned : std::exception {};
  std::optional<Clocks> slowest;
  const auto take_turn = [&](const Job& job, bool inspect) {
    const Reply reply = sample(worker, {.job = job, .inspect = inspect, .racing = true});
    if (const std::optional<Clocks> now = reply.clocks) {
      const Clocks before = slowest.value_or(*now);
      slowest = {.sm_mhz = std::min(before.sm_mhz, now->sm_mhz),
                 .memory_mhz = std::min(before.memory_mhz, now->memory_mhz),
                 .throttled = before.throttled || now->throttled};
    }
    return reply.samples_us.front();
  };
  std::vector<Runner> runners;
  for (const size_t index : finalists) {
    Entrant& entrant = entrants_[index];
    if (entrant.plan && entrant.result.reused) {
      entrant.job = PendingJob(*entrant.plan, venue_.pool);
    }
    const auto turn = [&, &entrant = entrant](bool inspect) {
      double time = 0;
      if (!attempt(entrant, [&](const Job& job) { time = take_turn(job, inspect); })) {
        throw Abandoned();
      }
      return time;
    };
    runners.push_back({.sample = turn, .contends = !entrant.result.vendor});
  }
  runners.push_back({.sample = [&](bool /*inspect*/) { return take_turn(control_.require(), false); }});

  try {
    std::vector<std::vector<double>> samples = run_rounds(runners);
    Race race{.control_us = std::move(samples.back()), .clocks = slowest};
    for (size_t i = 0; i < finalists.size(); ++i) {
      race.entries.push_back({.result = entrants_[finalists[i]].result.id, .samples_us = std::move(samples[i])});
    }
    for (const Entrant& entrant : entrants_) {
      if (entrant.result.is_timed()) {
        race.field.push_back(entrant.result.id);
      }
    }
    return race;
  } catch (const Abandoned&) {
    return std::nullopt;
  }
}

std::optional<size_t> Contest::fastest_shown() const {
  std::optional<size_t> fastest;
  double least = INFINITY;
  for (size_t index = 0; index < entrants_.size(); ++index) {
    const Entrant& entrant = entrants_[index];
    if (const double time = entrant.result.time_us().value_or(INFINITY);
        entrant.shown && !entrant.result.vendor && time < least) {
      least = time;
      fastest = index;
    }
  }
  return fastest;
}

void Contest::race(Worker& worker) {
  if (trials_.back()) {
    use_trial(worker, kinds_.size() - 1);
  }
  for (int rematches = 0; rematches <= most_rematches;) {
    Standing standing{.results = results(false)};
    standing.decide(races_);
    std::vector<size_t> finalists = choose_finalists(standing.results);
    for (const std::optional<size_t> guest : {standing.best, fastest_shown()}) {
      if (guest && std::ranges::count(finalists, *guest) == 0) {
        finalists.push_back(*guest);
      }
    }
    // A rematch is for a candidate whose early samples beat the time in which the race was won.
    const bool challenged = standing.best && finalists.front() != *standing.best;
    if (finalists.empty() || (is_decided() && !challenged)) {
      return;
    }
    if (std::optional<Race> race = race_once(worker, finalists)) {
      races_.push_back(*std::move(race));
      standing.results = results(false);
      standing.decide(races_);
      const Entrant& winner = entrants_[standing.best.value_or(finalists.front())];
      venue_.store->add(shelf_, races_.back(), winner.result.id, sources_of(winner.plan.value_or(Plan())));
      ++rematches;
    }
  }
}

Standing Contest::run(Worker& worker, const Report& report) {
  if (any_open()) {
    report("compiling", 0);
    worker.start();
    control_.require();
    validate_and_time(worker, report);
  }
  if (timed() && !is_decided()) {
    report("racing", 0.9);
    race(worker);
  }
  Standing standing{.problem = problem_, .device = venue_.settings.device.model, .results = results(true)};
  standing.decide(races_);
  return standing;
}

}  // namespace tiletune
