// Makes a store of a million results, with real candidates and made-up times, on which to time the store's commands.
// usage: large_store FILE
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catalogue/operation.hpp"
#include "catalogue/random_problems.hpp"
#include "tests/support/made_store.hpp"
#include "tuner/devices/emulator.hpp"

int main(int count, char** arguments) {
  using namespace tiletune;
  if (count != 2) {
    return 2;
  }
  DeviceInfo device = describe_emulator(90);
  device.kind = DeviceKind::cuda;
  device.model = "Made-up GPU";
  Selection selection{.breadth = Breadth::defaults};
  std::ranges::transform(built_in_strategies(), std::back_inserter(selection.strategies),
                         [](const Strategy& one) { return &one; });
  MadeStore store(arguments[1], device);
  Dice dice(1);
  std::set<std::string> lines;
  for (size_t results = 0; results < 1'000'000;) {
    if (const Problem problem = random_problem(operations()[dice.between(0, 3)], dice);
        lines.insert(problem.line).second) {
      const std::vector<Result> candidates = store.candidates(problem, selection);
      store.add(problem, candidates);
      results += candidates.size();
    }
  }
  fmt::print("{} problems\n", lines.size());
}
