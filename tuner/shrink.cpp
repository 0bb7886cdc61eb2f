#include "tuner/shrink.hpp"

#include <chrono>
#include <set>

#include "catalogue/random_problems.hpp"

namespace tiletune {
namespace {

// A hang takes a while each time, and a partly shrunk problem is still a gain.
constexpr std::chrono::seconds time_allowed(30);

}  // namespace

std::optional<Standing> shrink(Session& session, const Problem& problem, const Strategy& strategy,
                               const Result& failure) {
  const auto end = std::chrono::steady_clock::now() + time_allowed;
  const Selection selection{.strategies = {&strategy}, .tiling = Tiling::parse(failure.tiling)};
  std::optional<Standing> smallest;
  std::set<std::string> tried{problem.line};
  std::vector<Problem> steps = simpler_problems(problem);
  for (size_t next = 0; next < steps.size() && std::chrono::steady_clock::now() < end;) {
    const Problem& step = steps[next++];
    if (!tried.insert(step.line).second) {
      continue;
    }
    Standing standing = std::move(session.run({.problems = {step}, .selection = selection}, nullptr).front());
    if (standing.count(failure.status) > 0) {
      steps = simpler_problems(standing.problem);
      next = 0;
      smallest = std::move(standing);
    }
  }
  return smallest;
}

}  // namespace tiletune
