#pragma once

#include "app/options.hpp"

namespace tiletune::commands {

Exit run(const Options& options);
Exit check(const Options& options);
Exit list(const Options& options);
Exit devices(const Options& options);
Exit report(const Options& options);
Exit compare(const Options& options);
Exit lookup(const Options& options);
Exit export_winners(const Options& options);
Exit merge(const Options& options);
Exit import_files(const Options& options);
Exit replay(const Options& options);
Exit eval(const Options& options);

}  // namespace tiletune::commands
