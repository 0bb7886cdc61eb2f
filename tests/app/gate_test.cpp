#include "app/gate.hpp"

#include "catalogue/sources.hpp"
#include "tests/support/cli.hpp"
#include "tuner/devices/discovery.hpp"

namespace tiletune {
namespace {

TEST(Gate, ReachesEveryDefaultTilingOfEveryStrategyOnAThoroughProblem) {
  const Options options;
  const Strategies strategies(options);
  for (const char* name : {"cpu", "emulator:sm_80", "emulator:sm_89", "emulator:sm_90"}) {
    DeviceInfo device = find_device(name, 2);
    device.few_persistent_cubes = device.is_gpu();
    const Agenda agenda = agenda_for({.origin = Batch::Origin::gate, .problems = read_source("gate")}, options,
                                     strategies.select(true), device);
    EXPECT_EQ(agenda.problems.size(), read_source("gate").size());
    std::set<std::string> reached;
    for (const Problem& problem : agenda.problems) {
      std::vector<Candidate> candidates = list_candidates(problem, device, agenda.selection);
      agenda.thin_out(problem, candidates);
      for (const Candidate& candidate : candidates) {
        // The largest tilings do not fit an L40S.
        const bool too_large = device.architecture == 89 && candidate.result.reason.ends_with("the limit is 99");
        if (too_large || (candidate.plan && candidate.plan->thorough)) {
          reached.insert(candidate.result.strategy + " " + candidate.result.tiling);
        }
      }
    }
    for (const Strategy& strategy : built_in_strategies()) {
      for (const Tiling& tiling :
           strategy.runs_on(device) && strategy.vendor_module.empty() ? strategy.defaults(device) : Tilings()) {
        EXPECT_TRUE(reached.contains(strategy.name + " " + tiling.text()))
            << name << ": " << strategy.name << " " << tiling.text();
      }
    }
  }
}

TEST_F(Cli, TheGatePassesOnThisMachineAndTheEmulator) {
  const Outcome outcome = tiletune({"check"});
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_THAT(outcome.out, HasSubstr("emulator:sm_90"));
  EXPECT_FALSE(std::filesystem::exists(path("tiletune.db")));
}

TEST_F(Cli, RandomProblemsPassOnTheOlderArchitectures) {
  const Outcome outcome =
      tiletune({"check", "--random", "4", "--seed", "2", "--device", "emulator:sm_80,emulator:sm_89"});
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_THAT(outcome.out, HasSubstr("emulator:sm_89, 4 problems"));
}

TEST_F(Cli, LongTf32SumsPassOnAnA100) {
  // Truncation takes the worst of these sums past 16 + √k / 8.
  const Outcome outcome = tiletune(
      {"check", "matmul dtype=tf32 m=64 n=64 k=65536", "--device", "emulator:sm_80", "--strategy", "matmul.mma",
       "--tiling", "rows=64,columns=64,plane_rows=32,plane_columns=32,depth_bytes=128,stages=4,split_waves=0",
       "--exhaustive"});
  EXPECT_EQ(outcome.code, 0) << outcome.out;
}

TEST_F(Cli, RandomProblemsPassOnThisMachineAndTheEmulator) {
  const Outcome outcome = tiletune({"check", "--random", "12", "--seed", "1"});
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_THAT(outcome.out, HasSubstr("emulator:sm_90, 12 problems"));
}

TEST_F(Cli, TheEmulatorSkipsLargeWorkButNeverTheCheapest) {
  const Json listing =
      tiletune({"list", "matmul m=1024 n=1024 k=1024", "--candidates", "--device", "emulator", "--format", "json"})
          .json();
  const Json& candidates = listing["problems"][0]["candidates"];
  EXPECT_EQ(std::ranges::count_if(candidates, [](const Json& one) { return !one.contains("status"); }), 1);
}

}  // namespace
}  // namespace tiletune
