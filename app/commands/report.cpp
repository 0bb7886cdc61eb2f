#include "app/commands/commands.hpp"
#include "app/output.hpp"
#include "app/setup.hpp"
#include "catalogue/errors.hpp"

namespace tiletune {

Exit commands::report(const Options& options) {
  const std::string model = options.device ? chosen_device(options).model : "";
  std::vector<Standing> standings = Store(options.store_path(), false).standings([&](const Result& result) {
    return passes(options.strategies, result.strategy);
  });
  std::erase_if(standings, [&](const Standing& standing) {
    return !passes(options.filters, standing.problem.name) || (options.device && standing.device != model) ||
           standing.results.empty();
  });
  if (standings.empty() && (options.device || !options.filters.empty() || !options.strategies.empty())) {
    throw InputError("{} holds no result that matches the selection", options.store_path());
  }
  emit(options, standings);
  return Exit::done;
}

}  // namespace tiletune
