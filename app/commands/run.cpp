#include <spdlog/spdlog.h>

#include <algorithm>

#include "app/commands/commands.hpp"
#include "app/output.hpp"
#include "app/progress.hpp"
#include "app/setup.hpp"

namespace tiletune {

Exit commands::run(const Options& options) {
  const Strategies strategies(options);
  Agenda agenda{.problems = read_problems(options), .selection = strategies.select(false)};
  const DeviceInfo device = chosen_device(options);
  agenda.problems = covered(std::move(agenda.problems), agenda.selection, device);
  if (agenda.problems.empty()) {
    reject_empty_selection({device});
  }
  Settings settings = settings_for(options, device, agenda.problems);
  settings.reuse = !options.fresh;
  if (device.kind != DeviceKind::emulator) {
    settings.timing = options.cache == "warm" ? Timing::warm : Timing::cold;
  }
  if (!device.is_gpu() && !strategies.own().empty()) {
    spdlog::warn("a --kernel needs a GPU to be timed, and is left out; `tiletune check` validates it without one");
  }

  Session session(settings);
  Store store(options.store_path(), true);
  const std::vector<Standing> standings = session.run(agenda, &store, Progress(device, agenda.problems).observer());
  emit(options, standings);
  return std::ranges::any_of(standings, &Standing::fails) ? Exit::failed : Exit::done;
}

}  // namespace tiletune
