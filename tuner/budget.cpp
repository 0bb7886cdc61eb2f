#include <algorithm>
#include <cmath>

#include "tuner/advisor.hpp"
#include "tuner/quest.hpp"
#include "tuner/schedule.hpp"

namespace tiletune {
namespace {

using Clock = std::chrono::steady_clock;

// Even a winner at the floor may have this much of its time to gain, as the floor is only a measurement too.
constexpr double least_gap = 0.03;
constexpr size_t most_neighbours = 2;

/// How far apart two problems' shapes are, in doublings. Infinite if they differ in more than their shapes.
double distance(const Problem& left, const Problem& right) {
  const auto is_alike = [&](const Field& field) {
    const Value* other = right.fields.find(field.name);
    return !std::holds_alternative<std::string>(field.value) || (other != nullptr && *other == field.value);
  };
  if (left.op != right.op || !std::ranges::all_of(left.fields, is_alike)) {
    return INFINITY;
  }
  double doublings = 0;
  for (size_t operand = 0; operand < 2; ++operand) {
    const Extents& ours = left.operands[operand].shape;
    const Extents& theirs = right.operands[operand].shape;
    for (size_t axis = 0; axis < std::min(ours.size(), theirs.size()); ++axis) {
      doublings += std::abs(std::log2(static_cast<double>(ours[axis]) / static_cast<double>(theirs[axis])));
    }
  }
  return doublings;
}

/// A distinct problem's share of the budget.
struct Account {
  std::vector<size_t> problems;  ///< The same one under all its names.
  double calls = 0;
  double floor_us = 0;
  std::unique_ptr<Quest> quest;
  bool resumes = false;  ///< Its first round has only what the store knows, and so takes no time.
  bool is_busy = false;
  bool is_closed = false;
  Clock::time_point round_began;
  double last_seconds = 0;
  double spent_seconds = 0;

  /// What there is to gain, for each second that it has had.
  [[nodiscard]] double claim() const {
    const Standing& standing = quest->standing();
    const double time = standing.time_of(standing.best).value_or(10 * floor_us);
    return calls * std::max(time - floor_us, least_gap * time) / (spent_seconds + 1e-3);
  }
};

/// Every problem gets a first round, the costliest to a model first. Later rounds go to the strongest claim.
class BudgetSchedule final : public Schedule {
 public:
  BudgetSchedule(const Agenda& agenda, const Environment& environment, Store& store, const std::vector<Shelf>& shelves,
                 bool reuse, const Observer& observer)
      : agenda_(agenda),
        environment_(environment),
        store_(store),
        shelves_(shelves),
        reuse_(reuse),
        observer_(observer),
        archive_(store),
        advisor_(reuse ? &archive_ : nullptr, environment.device, agenda.selection) {
    std::map<std::string, Account> by_line;
    for (size_t index = 0; index < agenda.problems.size(); ++index) {
      const Problem& problem = agenda.problems[index];
      Account& account = by_line[problem.line];
      account.problems.push_back(index);
      account.calls += static_cast<double>(problem.count);
      account.floor_us =
          floor_of(problem, environment.ceilings.value_or(Ceilings()), environment.device, Timing::cold).time_us;
    }
    std::ranges::transform(by_line, std::back_inserter(accounts_), [](auto& named) { return std::move(named.second); });
    std::ranges::stable_sort(accounts_, std::greater(), [](const Account& one) { return one.calls * one.floor_us; });
    for (Account& account : accounts_) {
      account_of_[account.problems.front()] = &account;
    }
  }

  std::optional<Round> next(bool is_needed) override {
    Account* account = next_unopened();
    account = account != nullptr ? account : strongest_claim(is_needed);
    if (account == nullptr) {
      return std::nullopt;
    }
    account->is_busy = true;
    return Round{.problem = account->problems.front(), .candidates = account->quest->next_round()};
  }

  bool begin(size_t problem) override {
    Account& account = *account_of_.at(problem);
    account.round_began = Clock::now();
    account.is_closed = !fits(account);
    account.is_busy = !account.is_closed;
    return account.is_busy;
  }

  void end(size_t problem, Standing standing) override {
    Account& account = *account_of_.at(problem);
    account.last_seconds = std::chrono::duration<double>(Clock::now() - account.round_began).count();
    if (account.spent_seconds == 0 && !std::ranges::all_of(standing.results, &Result::reused)) {
      first_rounds_.emplace_back(account.floor_us, account.last_seconds);
    }
    account.spent_seconds += account.last_seconds;
    account.quest->learn(std::move(standing));
    account.is_busy = false;
    account.is_closed = account.quest->is_exhausted();
  }

  std::vector<Standing> conclude() override {
    std::vector<Standing> standings(agenda_.problems.size());
    for (Account& account : accounts_) {
      for (const size_t index : account.problems) {
        // Listing the space of each problem that had no turn could take longer than the budget itself.
        standings[index] = account.quest ? account.quest->conclusion() : never_begun();
        standings[index].problem = agenda_.problems[index];
      }
      account.quest.reset();
    }
    for (size_t index = 0; index < standings.size(); ++index) {
      observer_.finished(index, standings[index]);
    }
    return standings;
  }

 private:
  [[nodiscard]] Standing never_begun() const {
    return {
        .device = environment_.device.model,
        .results = {{.strategy = "*", .tiling = "*", .status = Status::skipped, .reason = std::string(out_of_budget)}}};
  }

  /// A round takes about as long as the problem's last. A first one is judged by that of the problem nearest in size:
  /// part of it grows with the size, and part does not. With nothing to judge by, it runs.
  [[nodiscard]] bool fits(const Account& account) const {
    double seconds = account.last_seconds;
    if (account.spent_seconds == 0) {
      if (first_rounds_.empty() || account.resumes) {
        return true;
      }
      const auto [floor_us, taken] = std::ranges::min(
          first_rounds_, {}, [&](const auto& round) { return std::abs(std::log(round.first / account.floor_us)); });
      seconds = taken * std::sqrt(account.floor_us / floor_us);
    }
    return seconds < std::chrono::duration<double>(agenda_.deadline.value_or(Clock::now()) - Clock::now()).count();
  }

  Account* next_unopened() {
    while (opened_ < accounts_.size()) {
      Account& account = accounts_[opened_++];
      if (fits(account) || (reuse_ && !store_.races(shelves_[account.problems.front()]).empty())) {
        open(account);
        return &account;
      }
      account.is_closed = true;
    }
    return nullptr;
  }

  void open(Account& account) {
    const size_t index = account.problems.front();
    const Problem& problem = agenda_.problems[index];
    account.quest = std::make_unique<Quest>(problem, environment_.device, agenda_.selection);
    for (const Result& stored : reuse_ ? store_.results(shelves_[index]) : std::vector<Result>()) {
      account.resumes = (account.quest->recall(stored, environment_.toolchain) && stored.is_timed()) || account.resumes;
    }
    if (account.resumes) {
      return;
    }
    for (const std::optional<Advice>& advice : {advisor_.inferred(problem), advisor_.from_bucket(problem)}) {
      account.quest->suggest(advice ? advice->result : Result());
    }
    std::multimap<double, const Result*> neighbours;
    for (const Account& other : accounts_) {
      if (other.quest && other.quest->standing().best) {
        const Standing& standing = other.quest->standing();
        neighbours.emplace(distance(problem, standing.problem), &standing.results[standing.best.value_or(0)]);
      }
    }
    neighbours.erase(INFINITY);
    auto neighbour = neighbours.begin();
    for (size_t taken = 0; taken < std::min(most_neighbours, neighbours.size()); ++taken) {
      account.quest->suggest(*(neighbour++)->second);
    }
  }

  /// A much weaker claim does not get ahead merely because the stronger ones are busy.
  Account* strongest_claim(bool is_needed) {
    Account* strongest = nullptr;
    double highest = 0;
    for (Account& account : accounts_) {
      account.is_closed = account.is_closed || (!account.is_busy && !fits(account));
      if (!account.is_closed) {
        highest = std::max(highest, account.claim());
        strongest =
            !account.is_busy && (strongest == nullptr || account.claim() > strongest->claim()) ? &account : strongest;
      }
    }
    return strongest != nullptr && (is_needed || 2 * strongest->claim() >= highest) ? strongest : nullptr;
  }

  const Agenda& agenda_;
  const Environment& environment_;
  Store& store_;
  const std::vector<Shelf>& shelves_;
  bool reuse_;
  const Observer& observer_;
  Archive archive_;
  Advisor advisor_;
  std::vector<Account> accounts_;
  std::map<size_t, Account*> account_of_;
  size_t opened_ = 0;
  /// The floor of each problem that has had one, and the seconds that it took.
  std::vector<std::pair<double, double>> first_rounds_;
};

}  // namespace

std::unique_ptr<Schedule> budget_schedule(const Agenda& agenda, const Environment& environment, Store& store,
                                          const std::vector<Shelf>& shelves, bool reuse, const Observer& observer) {
  return std::make_unique<BudgetSchedule>(agenda, environment, store, shelves, reuse, observer);
}

}  // namespace tiletune
