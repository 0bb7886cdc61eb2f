#include "catalogue/problem_lines.hpp"
#include "tests/support/cli.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/race.hpp"
#include "tuner/session.hpp"
#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

/// A strategy for the CPU whose kernel for `matmul m=1 n=1 k=1` has this body.
Strategy native(const std::string& name, const std::string& body) {
  const Plan plan{
      .launches = {{.kernel = {.source = "void kernel(float* a, float* b, float* c, char* workspace) {" + body + "}\n",
                               .entry = "kernel"},
                    .arguments = {Address{.buffer = 0}, Address{.buffer = 1}, Address{.buffer = 2}, Address{}}}},
      .workspace_bytes = 3};
  return {.name = name,
          .op = "matmul",
          .runs_on = any_device,
          .defaults = [](const DeviceInfo&) { return Tilings(1); },
          .plan = [plan](const Problem&, const Tiling&, const DeviceInfo&) -> Planned { return plan; }};
}

TEST_F(Cli, FaultyKernelsAreRecordedAndNeverWinAndOnlyTimeoutsAreTriedAgain) {
  const std::vector<std::tuple<Strategy, Status, std::string>> cases{
      {native("wrong", "*c = 0;"), Status::wrong, "1 of 1 elements of c are wrong"},
      {native("crashes", "*(volatile int*)8 = 0;"), Status::crashed, "Segmentation fault"},
      {native("hangs", "for (volatile int i = 0;; i = 0) {}"), Status::timeout, "no result within 3 s"},
      {native("broken", "nonsense"), Status::compile_error, "nonsense"},
      {native("spoils", "*c = *a * *b; *a = 0;"), Status::wrong, "changed the input a"},
      {native("strays", "*c = *a * *b; c[1] = 0;"), Status::wrong, "0 bytes past the end of c"},
      {native("overflows", "*c = *a * *b; workspace[3] = 0;"), Status::wrong, "0 bytes past the end of the workspace"},
      {native("tires", "if (*workspace != 1) *c = *a * *b; *workspace = 1;"), Status::wrong, "after the timed calls"},
      {native("slow", "for (volatile int i = 0; i < 1000; i = i + 1) {} *c = *a * *b;"), Status::passed, ""}};
  Agenda agenda{.problems = {parse_problem_line("matmul m=1 n=1 k=1")}};
  for (const auto& one : cases) {
    agenda.selection.strategies.push_back(&std::get<Strategy>(one));
  }
  Store store(path("s.db"), true);
  for (const bool repeat : {false, true}) {
    Session session({.device = find_device("cpu", 1), .timing = Timing::cold, .reuse = true, .timeout = 3});
    const Standing standing = session.run(agenda, &store).front();
    for (size_t i = 0; i < cases.size(); ++i) {
      const auto& [strategy, status, reason] = cases[i];
      EXPECT_EQ(standing.results[i].status, status) << strategy.name;
      EXPECT_THAT(standing.results[i].reason, HasSubstr(reason));
      EXPECT_EQ(standing.results[i].reused, repeat && status != Status::timeout) << strategy.name;
    }
    EXPECT_EQ(standing.best, cases.size() - 1);
  }
}

TEST(Race, OnlyAFinishedRaceNamesAWinnerAndTheLatestOneCounts) {
  Standing standing{.results = {{.samples_us = {1}, .id = 1},
                                {.samples_us = {2}, .id = 2},
                                {.vendor = true, .samples_us = {1}, .id = 3}}};
  standing.decide({});
  EXPECT_FALSE(standing.best);
  standing.decide({{.entries = {{1, {1}}, {2, {2}}, {3, {0.5}}}}, {.entries = {{1, {5}}, {2, {4}}}}});
  EXPECT_EQ(standing.best, 1);
  EXPECT_EQ(standing.vendor, 2);
}

TEST(Race, DriftThatSlowsBothRivalsDoesNotHideTheirOrder) {
  double clock = 100;
  const auto runner = [&](double factor) {
    return Runner{.sample = [&, factor](bool) { return factor * (clock += 1); }, .contends = true};
  };
  const auto samples = run_rounds({runner(1.05), runner(1)});
  EXPECT_LT(median(samples[1]), median(samples[0]));
  EXPECT_EQ(samples[0].size(), 7);
}

TEST(Statistics, SpreadIsTheInterquartileRangeOverTheMedian) {
  EXPECT_EQ(median({9, 1, 4, 2}), 3);
  EXPECT_DOUBLE_EQ(spread({8, 9, 10, 11, 100}), 0.2);
}

TEST(Floor, IsTheLargestOfMemoryArithmeticAndALaunch) {
  const Ceilings ceilings{.launches = 0.5, .bytes = 1e6, .fma_flops = 1e7, .tensor_flops = 1e8};
  const auto floor = [&](const char* line, int architecture = 90) {
    return floor_of(parse_problem_line(line), ceilings, {.architecture = architecture}, Timing::cold).time_us;
  };
  EXPECT_DOUBLE_EQ(floor("matmul m=1 n=1 k=1"), 2);
  EXPECT_DOUBLE_EQ(floor("matmul m=1 n=1000 k=1000"), 4.008);
  EXPECT_DOUBLE_EQ(floor("matmul m=1000 n=1000 k=1000"), 200);
  EXPECT_DOUBLE_EQ(floor("matmul m=1000 n=1000 k=1000 dtype=tf32"), 40);
  EXPECT_DOUBLE_EQ(floor("matmul m=1000 n=1000 k=1000 dtype=bf16"), 20);
  EXPECT_DOUBLE_EQ(floor("matmul m=1000 n=1000 k=1000 dtype=bf16", 100), 6);
}

}  // namespace
}  // namespace tiletune
