#include "app/commands/commands.hpp"
#include "app/holdings.hpp"
#include "app/output.hpp"

namespace tiletune {

Exit commands::report(const Options& options) {
  Holdings holdings(options.store_path(), options);
  emit_results(options, holdings.standings());
  return Exit::done;
}

}  // namespace tiletune
