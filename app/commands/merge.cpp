#include <spdlog/spdlog.h>

#include "app/commands/commands.hpp"
#include "app/formats/totals.hpp"
#include "tuner/store/store.hpp"

namespace tiletune {

Exit commands::merge(const Options& options) {
  // All are looked at first, so that a bad one leaves the target as it was.
  for (const std::string& path : options.sources) {
    Store(path, false).verify();
  }
  Store target(options.store_path(), true);
  for (const std::string& path : options.sources) {
    target.merge(Store(path, false));
  }
  spdlog::info("merged {} into {}", counted(static_cast<double>(options.sources.size()), "store"),
               options.store_path());
  return Exit::done;
}

}  // namespace tiletune
