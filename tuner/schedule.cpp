#include "tuner/schedule.hpp"

#include <set>

namespace tiletune {
namespace {

class FullSchedule final : public Schedule {
 public:
  FullSchedule(const Agenda& agenda, const DeviceInfo& device, const Observer& observer)
      : agenda_(agenda), device_(device), observer_(observer), standings_(agenda.problems.size()) {}

  std::optional<Round> next(bool /*is_needed*/) override {
    if (next_ == agenda_.problems.size()) {
      return std::nullopt;
    }
    const Problem& problem = agenda_.problems[next_];
    Round round{.problem = next_++,
                .candidates = list_candidates(problem, device_, agenda_.selection),
                .waits = !lines_.insert(problem.line).second};
    agenda_.thin_out(problem, round.candidates);
    return round;
  }

  void end(size_t problem, Standing standing) override {
    observer_.finished(problem, standings_[problem] = std::move(standing));
  }

  std::vector<Standing> conclude() override { return std::move(standings_); }

 private:
  const Agenda& agenda_;
  const DeviceInfo& device_;
  const Observer& observer_;
  std::vector<Standing> standings_;
  std::set<std::string> lines_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Schedule> full_schedule(const Agenda& agenda, const DeviceInfo& device, const Observer& observer) {
  return std::make_unique<FullSchedule>(agenda, device, observer);
}

}  // namespace tiletune
