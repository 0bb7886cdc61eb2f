#include "tests/support/stand_in.hpp"

#include "catalogue/text.hpp"
#include "tuner/devices/toolkit.hpp"

namespace tiletune {
namespace {

class StandIn : public Cli {
 protected:
  void SetUp() override {
    if (!has_stand_in()) {
      GTEST_SKIP() << "needs CUDA's headers";
    }
  }

  Outcome on_cards(const std::string& cards, Words arguments) {
    arguments.insert(arguments.begin(), program);
    arguments.insert(arguments.end(), {"--format", "json"});
    return finish(start(on_stand_in(arguments, cards)));
  }
};

TEST_F(StandIn, TheCudaDeviceTunesTheQuickSuite) {
  // One tiling for each operation, as a race takes dozens of calls.
  const std::vector<Words> selections{{"--filter", "attention", "--strategy", "matmul.staged", "--set", "batch=1"},
                                      {"--filter", "row-sums", "--strategy", "reduce.rows", "--set", "shape=64x1000"}};
  for (Words selection : selections) {
    selection.insert(selection.begin(), {"run", "quick"});
    const Outcome outcome = on_cards("90:2", selection);
    ASSERT_EQ(outcome.code, 0) << outcome.err;
    const Json problem = outcome.json()["problems"][0];
    EXPECT_EQ(problem["device"], "Stand-in sm_90, not a GPU");
    EXPECT_GT(problem["best"]["time_us"], problem["floor_us"]);
  }
}

TEST_F(StandIn, ARunGoesOnAfterAFaultAndResumesFromItsStore) {
  write("k.cu", R"(__global__ void __launch_bounds__(FAULT == 4 ? 32 : 64) k(float* a, float* c) {
                     if (threadIdx.x > 0) return;
                     *c = 1; if (FAULT == 1) *a = 0; if (FAULT == 2) __trap(); if (FAULT == 3) c[1 << 24] = 0; })");
  write("k.json", R"({"name": "k", "op": "matmul", "source": "k.cu", "tunables": {"FAULT": [0, 1, 2, 3, 4]},
                      "launches": [{"kernel": "k", "grid": 1, "block": 64, "args": ["a", "c"]}]})");
  const Words run{
      "run", "matmul dtype=tf32 m=20 n=24 k=40", "--kernel", "k.json", "--strategy", "k", "--strategy", "matmul.unit"};
  const Outcome outcome = on_cards("90:2", run);
  ASSERT_EQ(outcome.code, 1) << outcome.err;
  EXPECT_EQ(outcome.json()["problems"][0]["best"]["strategy"], "matmul.unit");
  EXPECT_THAT(outcome.candidates("wrong").at(0)["reason"], HasSubstr("480 of 480 elements of c are wrong"));
  EXPECT_THAT(outcome.candidates("wrong").at(1)["reason"], HasSubstr("changed the input a"));
  EXPECT_THAT(outcome.candidates("crashed").at(0)["reason"], HasSubstr("CUDA_ERROR_LAUNCH_FAILED"));
  EXPECT_THAT(outcome.candidates("crashed").at(1)["reason"], HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_THAT(outcome.candidates("crashed").at(2)["reason"], HasSubstr("the launch fails: CUDA_ERROR_INVALID_VALUE"));
  const Json again = on_cards("90:2", run).json()["problems"][0];
  EXPECT_EQ(again["best"]["time_us"], outcome.json()["problems"][0]["best"]["time_us"]);
  EXPECT_EQ(again["best"]["reused"], true);
}

TEST_F(StandIn, TwinsShareTheProblemsAndAnotherModelGetsThemAll) {
  const Outcome outcome =
      on_cards("90:2,90:2,80:2", {"run", "reduce fn=sum shape=9x70 axis=1", "reduce fn=sum shape=7x70 axis=1",
                                  "--device", "cuda:0,cuda:1,cuda:2", "--strategy", "reduce.short_rows"});
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  std::vector<std::string> devices;
  for (const Json& problem : outcome.json()["problems"].get<std::vector<Json>>()) {
    devices.push_back(problem["device"].get<std::string>().substr(9, 5));
  }
  EXPECT_THAT(devices, testing::ElementsAre("sm_90", "sm_90", "sm_80", "sm_80"));
}

TEST_F(StandIn, TheGateFencesOperandsAndEncodesTensorMaps) {
  const Outcome outcome = on_cards("90:2", {"check", "matmul dtype=f16 m=72 n=64 k=136 offset.b=8", "--device", "cuda",
                                            "--strategy", "matmul.wgmma", "--tiling", "rows=64,columns=64"});
  EXPECT_EQ(outcome.code, 0) << outcome.out << outcome.err;
  EXPECT_FALSE(outcome.candidates("passed").empty());
}

TEST_F(StandIn, AWholeProgramRunsAndIsRefusedWhatADriverRefuses) {
  const std::string nvcc = find_toolkit(false).nvcc;
  const Outcome built = finish(start({nvcc, "-std=c++17", "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]",
                                      "-no-compress", "-cudart=shared", std::string("-L") + stand_in_folder,
                                      source_path("tests/kernels/sources/whole_program.cu")}));
  ASSERT_EQ(built.code, 0) << built.err;
  const Outcome outcome = finish(start(on_stand_in({"./a.out"})));
  EXPECT_EQ(outcome.out, R"(grid barrier: 4
too large to cooperate: 720
cluster: 7
registers: 701
registers handed over: 0
shared memory not asked for: 1
shared memory asked for: 0
graph, twice: 2
allocation under capture: 900
spoilt capture: 901
dependent launch that waits: 0
dependent launch that does not: 719
and after that: 719
)");
  EXPECT_THAT(outcome.err, HasSubstr("with no griddepcontrol.wait between them"));
}

}  // namespace
}  // namespace tiletune
