#include "tuner/session.hpp"

#include <omp.h>

#include <algorithm>

#include "tuner/ceilings.hpp"
#include "tuner/contest.hpp"
#include "tuner/schedule.hpp"

namespace tiletune {
namespace {

constexpr size_t problems_ahead = 8;
constexpr double trial_bytes_ahead = 0x1p31;
constexpr double trial_bytes_kept = 0x1p30;

/// Hands out a schedule's contests in order, keeping a few more prepared so that their kernels compile meanwhile.
class ContestQueue {
 public:
  struct Turn {
    Round round;
    std::unique_ptr<Contest> contest;
  };

  ContestQueue(const Venue& venue, const Agenda& agenda, const std::vector<Shelf>& shelves, Schedule& schedule,
               size_t ahead)
      : venue_(venue), agenda_(agenda), shelves_(shelves), schedule_(schedule), ahead_(ahead) {}

  std::optional<Turn> take() {
    const std::scoped_lock lock(mutex_);
    while (!closed_) {
      prepare(ahead_ + 1);
      if (ready_.empty()) {
        break;
      }
      Turn turn = std::move(ready_.front());
      ready_.pop_front();
      if (schedule_.begin(turn.round.problem)) {
        turn.contest = turn.contest ? std::move(turn.contest) : open(turn.round);
        return turn;
      }
    }
    return std::nullopt;
  }

  void hand_in(size_t problem, Standing standing) {
    const std::scoped_lock lock(mutex_);
    schedule_.end(problem, std::move(standing));
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }

 private:
  void prepare(size_t count) {
    while (ready_.size() < count) {
      std::optional<Round> round = schedule_.next(ready_.empty());
      if (!round) {
        return;
      }
      Turn& turn = ready_.emplace_back(Turn{.round = *std::move(round)});
      turn.contest = turn.round.waits ? nullptr : open(turn.round);
    }
  }

  [[nodiscard]] std::unique_ptr<Contest> open(Round& round) const {
    return std::make_unique<Contest>(venue_, agenda_.problems[round.problem], shelves_[round.problem],
                                     std::move(round.candidates));
  }

  const Venue& venue_;
  const Agenda& agenda_;
  const std::vector<Shelf>& shelves_;
  Schedule& schedule_;
  size_t ahead_;
  std::mutex mutex_;
  std::deque<Turn> ready_;
  bool closed_ = false;
};

/// Takes contests until there are none, or until any lane has failed.
void run_lane(ContestQueue& queue, Worker& worker, int threads, const Observer& observer) {
  omp_set_num_threads(threads);
  try {
    while (const std::optional<ContestQueue::Turn> turn = queue.take()) {
      const size_t problem = turn->round.problem;
      const auto report = [&](std::string_view activity, double fraction) {
        observer.working(problem, activity, fraction);
      };
      Standing standing = turn->contest->run(worker, report);
      report("planning", 1);
      queue.hand_in(problem, std::move(standing));
    }
    observer.working(0, "", 0);
  } catch (...) {
    queue.close();
    throw;
  }
}

}  // namespace

std::vector<Standing> Session::run(const Agenda& agenda, Store* store, const Observer& observer) {
  const DeviceInfo& device = settings_.device;
  const bool timed = settings_.timing != Timing::none;
  const auto environment = std::make_shared<Environment>(Environment{.device = device,
                                                                     .toolchain = pool_.toolchain(),
                                                                     .seed = settings_.seed,
                                                                     .timing = settings_.timing,
                                                                     .rules = reference::rules_version});
  const std::vector<Shelf> shelves =
      store != nullptr ? store->enter(*environment, agenda.problems) : std::vector<Shelf>(agenda.problems.size());

  // The emulator has one thread, so several of them share the problems.
  const int lanes =
      device.kind == DeviceKind::emulator ? settings_.threads : 1 + static_cast<int>(settings_.twins.size());
  std::deque<Worker> workers;
  for (int lane = 0; lane < lanes; ++lane) {
    workers.emplace_back(settings_.bench(lane));
  }

  if (timed && !shelves.empty()) {
    environment->ceilings = settings_.reuse ? store->ceilings(shelves.front().environment) : std::nullopt;
    if (!environment->ceilings) {
      observer.working(0, "measuring the device", 0);
      environment->ceilings = CeilingSurvey(device, pool_).run(workers.front());
      store->set_ceilings(shelves.front().environment, environment->ceilings.value_or(Ceilings()));
      observer.working(0, "", 0);
    }
  }

  const std::unique_ptr<Schedule> schedule =
      agenda.deadline ? budget_schedule(agenda, *environment, *store, shelves, settings_.reuse, observer)
                      : full_schedule(agenda, device, observer);
  TrialSupply trials(device.kind == DeviceKind::cuda ? trial_bytes_ahead : 0, agenda.deadline ? trial_bytes_kept : 0);
  const Venue venue{
      .settings = settings_, .selection = agenda.selection, .pool = pool_, .trials = trials, .store = store};
  // While the CPU is being timed nothing else may run on it, so nothing is prepared ahead.
  ContestQueue queue(venue, agenda, shelves, *schedule, timed && device.kind == DeviceKind::cpu ? 0 : problems_ahead);
  std::vector<std::future<void>> running;
  for (Worker& worker : workers) {
    running.push_back(std::async(std::launch::async,
                                 [&] { run_lane(queue, worker, std::max(settings_.threads / lanes, 1), observer); }));
  }
  std::ranges::for_each(running, &std::future<void>::get);

  std::vector<Standing> standings = schedule->conclude();
  std::ranges::for_each(standings, [&](Standing& standing) { standing.environment = environment; });
  return standings;
}

}  // namespace tiletune
