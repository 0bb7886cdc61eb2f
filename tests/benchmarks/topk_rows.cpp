// Times each top-k strategy on rows that are hard for a selection, against its own time on random rows.
// usage: topk_rows [DEVICE]

#include <fmt/core.h>

#include "catalogue/problem_lines.hpp"
#include "catalogue/reduce.hpp"
#include "reference/sums.hpp"
#include "tuner/candidates.hpp"
#include "tuner/devices/cpu.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/helpers.hpp"
#include "tuner/jobs.hpp"
#include "tuner/statistics.hpp"
#include "tuner/worker.hpp"

namespace tiletune {
namespace {

using Pattern = float (*)(int64_t position, uint64_t bits);

constexpr std::array<std::pair<const char*, Pattern>, 5> patterns{{
    {"random", [](int64_t, uint64_t bits) { return reference::uniform_real(bits, DType::f32); }},
    {"equal", [](int64_t, uint64_t) { return 1.0F; }},
    {"ascending", [](int64_t position, uint64_t) { return static_cast<float>(position); }},
    {"descending", [](int64_t position, uint64_t) { return static_cast<float>(-position); }},
    {"tied", [](int64_t, uint64_t bits) { return reference::small_integer(bits, 2); }},
}};

void compare_patterns(const Problem& problem, const Candidate& candidate, const Job& job, Worker& worker) {
  fmt::print("{:22} {:22} {:20}", problem.name, candidate.result.strategy, candidate.result.tiling);
  const int64_t length = Reduce(problem).length;
  std::optional<double> usual;
  for (const auto& [name, pattern] : patterns) {
    std::vector<reference::Tensor> inputs;
    inputs.push_back(reference::generate(problem.operands.front().elements(), [&, value = pattern](int64_t index) {
      return value(index % length, Dice(0).at(index));
    }));
    worker.use(make_trial(problem, inputs, false));
    const double time = median(worker.sample({.job = job, .samples = 9}, 600).samples_us);
    fmt::print("{}", usual ? fmt::format("  {} {:.2f}x", name, time / *usual) : fmt::format("{:9.1f} us", time));
    usual = usual.value_or(time);
  }
  fmt::print("\n");
}

void run(const DeviceInfo& device) {
  CompilePool pool(device, available_threads());
  Worker worker({.device = device});
  Selection selection;
  std::ranges::transform(built_in_strategies(), std::back_inserter(selection.strategies),
                         [](const Strategy& one) { return &one; });
  for (const char* shape : {"k=50 shape=64x128256", "k=8 shape=4096x256", "k=2048 shape=16x131072"}) {
    const Problem problem = parse_problem_line(fmt::format("reduce fn=topk with_indices=true axis=1 {}", shape));
    for (const Candidate& candidate : list_candidates(problem, device, selection)) {
      if (candidate.plan) {
        compare_patterns(problem, candidate, PendingJob(*candidate.plan, pool).require(), worker);
      }
    }
  }
}

}  // namespace
}  // namespace tiletune

int main(int count, char** arguments) try {
  tiletune::serve_if_helper(count, arguments);
  const int threads = tiletune::available_threads();
  tiletune::run(count > 1 ? tiletune::find_device(arguments[1], threads) : tiletune::default_device(threads));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
