#include "app/commands/commands.hpp"
#include "app/formats/json.hpp"
#include "app/output.hpp"
#include "app/setup.hpp"

namespace tiletune {

Exit commands::import_files(const Options& options) {
  std::vector<Problem> problems = read_problems(options);
  options.shard.keep_share(problems);
  emit(options, [&](std::ostream& out) { write_catalogue(out, problems); });
  return Exit::done;
}

}  // namespace tiletune
