#include <cmath>

#include "catalogue/problem_lines.hpp"
#include "catalogue/sources.hpp"
#include "catalogue/text.hpp"
#include "kernels/external/strategy.hpp"
#include "kernels/measure/probes.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/devices.hpp"
#include "tuner/jobs.hpp"

namespace tiletune {
namespace {

Selection all_of_ours() {
  Selection selection{.breadth = Breadth::defaults};
  for (const Strategy& strategy : built_in_strategies()) {
    if (strategy.vendor_module.empty()) {
      selection.strategies.push_back(&strategy);
    }
  }
  return selection;
}

class Nvrtc : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_nvrtc()) {
      GTEST_SKIP() << "needs the CUDA Toolkit";
    }
  }

  /// Returns the compiler's report on each kernel.
  static std::vector<std::string> compile(const std::vector<Plan>& plans, int architecture) {
    CompilePool pool(absent_gpu(architecture), 2);
    std::map<std::string, CompilePool::Binary> binaries;
    for (const Plan& plan : plans) {
      for (const Launch& launch : plan.launches) {
        binaries[launch.kernel.source + launch.kernel.entry] = pool.request(launch.kernel);
      }
    }
    std::vector<std::string> reports;
    reports.reserve(binaries.size());
    for (const auto& [source, binary] : binaries) {
      reports.push_back(source + read_file(binary.get() + ".log"));
    }
    return reports;
  }

  /// A plan for each default tiling of each strategy, from the first problem of the gate that it can run.
  static std::vector<Plan> one_of_each_tiling(int architecture, bool only_first_tiling) {
    std::map<std::string, Plan> plans;
    for (const Problem& problem : read_source("gate")) {
      for (const Candidate& candidate : list_candidates(problem, absent_gpu(architecture), all_of_ours())) {
        if (candidate.plan) {
          plans.try_emplace(candidate.result.strategy +
                                (only_first_tiling ? std::string(name_of(problem.dtype)) : candidate.result.tiling),
                            *candidate.plan);
        }
      }
    }
    std::vector<Plan> result;
    std::ranges::transform(plans, std::back_inserter(result), [](const auto& entry) { return entry.second; });
    for (const measure::Probe& probe : measure::ceiling_probes(absent_gpu(architecture))) {
      result.push_back(probe.plan);
    }
    return result;
  }
};

TEST_F(Nvrtc, EveryDefaultTilingCompilesForHopperWithoutSpillsOrSerialisedProducts) {
  for (const std::string& report : compile(one_of_each_tiling(90, false), 90)) {
    EXPECT_THAT(report, HasSubstr(" 0 bytes spill stores"));
    EXPECT_THAT(report, testing::Not(HasSubstr("Potential Performance Loss")));
  }
}

TEST_F(Nvrtc, EveryStrategyCompilesForAmpereInEveryType) {
  EXPECT_THAT(compile(one_of_each_tiling(80, true), 80), testing::Each(HasSubstr("for 'sm_80'")));
}

TEST_F(Nvrtc, EachHeadlineDepthwiseLayerHasAPlanThatFillsHopperWithoutSpills) {
  const DeviceInfo device = absent_gpu(90);
  std::vector<Plan> plans;
  for (const Problem& problem : read_source("headline")) {
    if (built_in("depthwise.patch").is_for(problem)) {
      const auto cycles = [](const Candidate& one) {
        return one.plan ? one.plan->cycles.value_or(INFINITY) : INFINITY;
      };
      const Candidate likeliest = std::ranges::min(list_candidates(problem, device, all_of_ours()), {}, cycles);
      const Plan& plan = plans.emplace_back(likeliest.plan.value_or(Plan()));
      EXPECT_THAT(likeliest.result.strategy, testing::StartsWith("depthwise.")) << problem.line;
      EXPECT_TRUE(std::ranges::any_of(plan.launches, [&](const Launch& launch) {
        return launch.kernel.entry.find("depthwise::") != std::string::npos &&
               volume(launch.cubes) >= device.multiprocessors;
      })) << problem.line;
    }
  }
  EXPECT_EQ(plans.size(), 24);
  EXPECT_THAT(compile(plans, 90), testing::Each(HasSubstr(" 0 bytes spill stores")));
}

TEST_F(Nvrtc, UsersKernelsCompileUnchanged) {
  std::vector<Plan> plans;
  for (const auto& [manifest, line] :
       {std::pair{"docs/examples/tiled.json", "matmul m=64 n=64 k=64"},
        {"docs/examples/tensor_cores.json", "matmul dtype=f16 out_dtype=f32 m=64 n=64 k=64"},
        {"tests/kernels/sources/everyday.json", "matmul dtype=f16 m=64 n=64 k=64"},
        {"tests/kernels/sources/atomic_split.json", "matmul m=64 n=64 k=64"},
        {"tests/kernels/sources/last_cube.json", "matmul m=64 n=64 k=64"},
        {"tests/kernels/sources/producer_consumer.json", "matmul m=64 n=64 k=64"}}) {
    const Strategy strategy = external::load_strategy(source_path(manifest));
    const DeviceInfo device = absent_gpu(90);
    plans.push_back(std::get<Plan>(strategy.plan(parse_problem_line(line), strategy.defaults(device).front(), device)));
  }
  EXPECT_THAT(compile(plans, 90), testing::Each(HasSubstr("registers")));
}

TEST(Strategies, LargeBf16ProductsGetFortyEightTensorCoreCandidates) {
  Selection selection = all_of_ours();
  selection.breadth = Breadth::promising;
  for (const int size : {1024, 2048, 4096}) {
    const Problem problem = parse_problem_line(fmt::format("matmul dtype=bf16 m={0} n={0} k={0}", size));
    EXPECT_GE(std::ranges::count_if(
                  list_candidates(problem, absent_gpu(90), selection),
                  [](const Candidate& one) { return one.plan && one.plan->arithmetic == Arithmetic::tensor_core; }),
              48);
  }
}

}  // namespace
}  // namespace tiletune
