#pragma once

#include "catalogue/problem_lines.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/made_store.hpp"

namespace tiletune {

/// Runs the program on stores with made-up times, for a GPU that is not present.
class Stores : public Cli {
 protected:
  static DeviceInfo gpu(const std::string& model = "Absent GPU") {
    DeviceInfo device = absent_gpu(90);
    device.model = model;
    return device;
  }

  /// Stores the default candidates of these strategies, fastest first, and returns them.
  std::vector<Result> tune(const Problem& problem, const Words& strategies, const std::string& file = "tiletune.db",
                           const DeviceInfo& device = gpu()) {
    Selection selection{.breadth = Breadth::defaults};
    for (const std::string& name : strategies) {
      selection.strategies.push_back(&built_in(name));
    }
    MadeStore store(path(file), device);
    std::vector<Result> results = store.candidates(problem, selection);
    store.add(problem, results);
    return results;
  }

  std::vector<Result> tune(const char* line, const Words& strategies, const std::string& file = "tiletune.db",
                           const DeviceInfo& device = gpu()) {
    return tune(parse_problem_line(line), strategies, file, device);
  }

  /// Problems whose names would be markup, formulas or code if anything took them for more than text.
  Words tune_hostile_names() {
    Words names{"</script><b id=injected>", "=1+1", "a\"b", "*/", "x|y\\", "'; DROP TABLE winners; --", "${a}\n#error"};
    for (size_t index = 0; index < names.size(); ++index) {
      Problem problem = parse_problem_line("matmul n=8 k=8 m=" + std::to_string(index + 1));
      problem.name = names[index];
      tune(problem, {"matmul.unit"});
    }
    return names;
  }

  [[nodiscard]] bool has(const std::string& tool) const {
    return finish(start({"sh", "-c", "command -v \"$0\"", tool})).code == 0;
  }
};

}  // namespace tiletune
