#include <spdlog/spdlog.h>

#include <algorithm>

#include "app/commands/commands.hpp"
#include "app/output.hpp"
#include "app/progress.hpp"
#include "app/setup.hpp"
#include "catalogue/errors.hpp"

namespace tiletune {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<Leg> plan_legs(const Options& options, const Strategies& strategies) {
  const std::vector<Problem> problems = read_problems(options);
  const Selection selection = strategies.select(false);
  const std::vector<Fleet> fleets = chosen_fleets(options);
  std::vector<Leg> legs;
  for (const Fleet& fleet : fleets) {
    const bool is_timed = fleet.front().kind != DeviceKind::emulator;
    if (options.budget_seconds && !is_timed) {
      throw InputError("--budget searches by time, and the emulator times nothing");
    }
    if (!fleet.front().is_gpu() && !strategies.own().empty()) {
      spdlog::warn("a --kernel needs a GPU to be timed, and is left out; `tiletune check` validates it without one");
    }
    if (Agenda agenda{.problems = covered(problems, selection, fleet.front()), .selection = selection};
        !agenda.problems.empty()) {
      const Timing timing = options.timing.value_or(Timing::cold);
      legs.push_back(leg_for(std::move(agenda), fleet, options,
                             {.timing = is_timed ? timing : Timing::none, .reuse = !options.fresh}));
    }
  }
  if (legs.empty()) {
    reject_empty_selection(first_of_each(fleets));
  }
  return legs;
}

}  // namespace

Exit commands::run(const Options& options) {
  const Clock::time_point start = Clock::now();
  const Strategies strategies(options);
  std::vector<Leg> legs = plan_legs(options, strategies);
  Store store(options.store_path(), true);

  std::vector<Standing> standings;
  for (size_t index = 0; index < legs.size(); ++index) {
    Leg& leg = legs[index];
    if (options.budget_seconds) {
      const std::chrono::duration<double> share(*options.budget_seconds / static_cast<double>(legs.size()));
      leg.agenda.deadline = start + (std::chrono::duration_cast<Clock::duration>(share) * (index + 1));
    }
    Progress progress(leg.device, leg.agenda);
    std::ranges::move(leg.session->run(leg.agenda, &store, progress.observer()), std::back_inserter(standings));
    progress.account_for_time();
    leg.session.reset();
  }
  emit_results(options, each_of(standings));
  return std::ranges::any_of(standings, &Standing::fails) ? Exit::failed : Exit::done;
}

}  // namespace tiletune
