#include "tuner/session.hpp"

#include <omp.h>

#include <algorithm>
#include <set>

#include "tuner/ceilings.hpp"
#include "tuner/contest.hpp"

namespace tiletune {
namespace {

constexpr size_t problems_ahead = 8;
constexpr double trial_bytes_ahead = 0x1p31;

/// Hands out contests in order, keeping a few more prepared so that their kernels compile meanwhile.
class ContestQueue {
 public:
  struct Turn {
    size_t index;
    std::unique_ptr<Contest> contest;
  };

  ContestQueue(const Venue& venue, const Agenda& agenda, std::vector<Shelf> shelves, size_t ahead)
      : venue_(venue), agenda_(agenda), shelves_(std::move(shelves)), ahead_(ahead) {}

  void prepare(size_t count) {
    for (; ready_.size() < count && next_ < agenda_.problems.size(); ++next_) {
      const Problem& problem = agenda_.problems[next_];
      // The same problem under another name waits for its turn, when it can take over the first one's results.
      const bool repeats = !lines_.insert(problem.line).second;
      ready_.push_back({.index = next_, .contest = repeats ? nullptr : open(next_)});
    }
  }

  std::optional<Turn> take() {
    const std::scoped_lock lock(mutex_);
    prepare(closed_ ? 0 : ahead_ + 1);
    if (closed_ || ready_.empty()) {
      return std::nullopt;
    }
    Turn turn = std::move(ready_.front());
    ready_.pop_front();
    turn.contest = turn.contest ? std::move(turn.contest) : open(turn.index);
    return turn;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }

 private:
  [[nodiscard]] std::unique_ptr<Contest> open(size_t index) const {
    const Problem& problem = agenda_.problems[index];
    std::vector<Candidate> candidates = list_candidates(problem, venue_.settings.device, agenda_.selection);
    agenda_.thin_out(problem, candidates);
    return std::make_unique<Contest>(venue_, problem, shelves_[index], std::move(candidates));
  }

  const Venue& venue_;
  const Agenda& agenda_;
  std::vector<Shelf> shelves_;
  size_t ahead_;
  std::mutex mutex_;
  std::deque<Turn> ready_;
  std::set<std::string> lines_;
  size_t next_ = 0;
  bool closed_ = false;
};

/// Takes contests until there are none, or until any lane has failed.
void run_lane(ContestQueue& queue, Worker& worker, int threads, const Observer& observer,
              const std::function<void(size_t, Standing)>& deliver) {
  omp_set_num_threads(threads);
  try {
    while (const std::optional<ContestQueue::Turn> turn = queue.take()) {
      deliver(turn->index, turn->contest->run(worker, [&](std::string_view activity, double fraction) {
        observer.working(turn->index, activity, fraction);
      }));
    }
  } catch (...) {
    queue.close();
    throw;
  }
}

}  // namespace

std::vector<Standing> Session::run(const Agenda& agenda, Store* store, const Observer& observer) {
  const DeviceInfo& device = settings_.device;
  const bool timed = settings_.timing != Timing::none;
  const std::vector<Shelf> shelves =
      store != nullptr
          ? store->enter(
                {.device = device, .toolchain = pool_.toolchain(), .seed = settings_.seed, .timing = settings_.timing},
                agenda.problems)
          : std::vector<Shelf>(agenda.problems.size());

  // While the CPU is being timed nothing else may run on it, so nothing is prepared ahead.
  const bool exclusive = timed && device.kind == DeviceKind::cpu;
  TrialSupply trials(device.kind == DeviceKind::cuda ? trial_bytes_ahead : 0);
  const Venue venue{
      .settings = settings_, .selection = agenda.selection, .pool = pool_, .trials = trials, .store = store};
  ContestQueue queue(venue, agenda, shelves, exclusive ? 0 : problems_ahead);

  // The emulator has one thread, so several of them share the problems.
  const int lanes = device.kind == DeviceKind::emulator ? settings_.threads : 1;
  std::deque<Worker> workers;
  for (int lane = 0; lane < lanes; ++lane) {
    workers.emplace_back(settings_.bench());
  }

  std::optional<Ceilings> ceilings;
  if (timed && !shelves.empty()) {
    ceilings = settings_.reuse ? store->ceilings(shelves.front().environment) : std::nullopt;
    if (!ceilings) {
      observer.working(0, "measuring the device", 0);
      CeilingSurvey survey(device, pool_);
      queue.prepare(exclusive ? 0 : problems_ahead);
      ceilings = survey.run(workers.front());
      store->set_ceilings(shelves.front().environment, *ceilings);
    }
  }

  std::vector<Standing> standings(agenda.problems.size());
  std::mutex observing;
  const Observer in_turn{.working = [&](auto... news) {
    const std::scoped_lock lock(observing);
    observer.working(news...);
  }};
  const auto deliver = [&](size_t index, Standing standing) {
    if (ceilings) {
      standing.floor = floor_of(standing.problem, *ceilings, settings_.timing == Timing::warm ? device.cache_bytes : 0);
    }
    const std::scoped_lock lock(observing);
    observer.finished(index, standings[index] = std::move(standing));
  };
  std::vector<std::future<void>> running;
  for (Worker& worker : workers) {
    running.push_back(
        std::async(std::launch::async, [&] { run_lane(queue, worker, settings_.threads / lanes, in_turn, deliver); }));
  }
  std::ranges::for_each(running, &std::future<void>::get);
  return standings;
}

}  // namespace tiletune
