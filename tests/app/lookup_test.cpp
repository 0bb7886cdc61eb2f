#include "tests/support/stores.hpp"
#include "tuner/devices/discovery.hpp"

namespace tiletune {
namespace {

class Lookups : public Stores {
 protected:
  Json lookup(const std::string& line, Words more = {}) {
    more.insert(more.begin(), {"lookup", line, "--format", "json"});
    const Outcome outcome = tiletune(more);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return outcome.json()["problems"][0];
  }

  static std::string candidate(const Json& answer) {
    return answer["best"]["strategy"].get<std::string>() + ' ' + answer["best"]["tiling"].get<std::string>();
  }
};

TEST_F(Lookups, AnswerFromAHitThenABucketThenByInference) {
  const std::vector<Result> results = tune("matmul dtype=f16 m=100 n=200 k=300", {"matmul.unit", "matmul.mma"});
  const Json exact = lookup("matmul name=other dtype=f16 m=100 n=200 k=300");
  EXPECT_EQ(exact["match"], "exact");
  EXPECT_EQ(exact["device"], "Absent GPU");
  EXPECT_EQ(exact["validated"], true);
  EXPECT_EQ(exact["best"], tiletune({"report", "--format", "json"}).json()["problems"][0]["best"]);

  const Json bucket = lookup("matmul dtype=f16 m=128 n=129 k=512");
  EXPECT_EQ(bucket["match"], "bucket");
  EXPECT_EQ(bucket["validated"], false);
  EXPECT_EQ(candidate(bucket), results.front().candidate());
  EXPECT_TRUE(bucket["best"]["time_us"].is_null());

  const Json inferred = lookup("matmul dtype=f16 m=4096 n=4096 k=4096");
  EXPECT_EQ(inferred["match"], "inferred");
  EXPECT_EQ(inferred["validated"], false);
  EXPECT_EQ(inferred["best"]["strategy"], "matmul.wgmma");
}

TEST_F(Lookups, ABucketsWinnerMustBeAbleToRunTheRealProblem) {
  tune("conv dtype=f16 input=16x16 kernel=3x3 in_channels=128 out_channels=128", {"conv.wgmma", "conv.unit"});
  EXPECT_EQ(lookup("conv dtype=f16 input=16x16 kernel=3x3 in_channels=128 out_channels=72")["best"]["strategy"],
            "conv.wgmma");
  const Json ragged = lookup("conv dtype=f16 input=16x16 kernel=3x3 in_channels=128 out_channels=69");
  EXPECT_EQ(ragged["match"], "bucket");
  EXPECT_EQ(ragged["best"]["strategy"], "conv.unit");
}

TEST_F(Lookups, WhatIsGoneOrHasSinceFailedIsPassedOver) {
  const Problem problem = parse_problem_line("matmul m=100 n=200 k=300");
  MadeStore store(path("tiletune.db"), gpu());
  const std::vector<Result> real = store.candidates(problem, {.strategies = {&built_in("matmul.unit")}});
  store.add(problem, {timed("matmul.gone", "default", 1), timed("matmul.unit", "rows=999", 2), real[0], real[1]});
  EXPECT_EQ(candidate(lookup(problem.line)), real[0].candidate());

  MadeStore(path("tiletune.db"), find_device("emulator", 1), Timing::none)
      .add(problem, {{.strategy = real[0].strategy, .tiling = real[0].tiling, .status = Status::wrong}});
  EXPECT_EQ(candidate(lookup(problem.line)), real[1].candidate());
  EXPECT_EQ(candidate(lookup("matmul m=101 n=200 k=300")), real[1].candidate());
}

TEST_F(Lookups, AResultFromOtherSourcesStillAnswersAsOutdated) {
  const Result real = tune("matmul m=8 n=8 k=8", {"matmul.unit"}).front();
  MadeStore(path("tiletune.db"), gpu())
      .add(parse_problem_line("matmul m=99 n=8 k=8"), {timed(real.strategy, real.tiling, 1)});
  // On a machine with a driver, the made-up one is outdated too.
  EXPECT_EQ(lookup("matmul m=8 n=8 k=8")["outdated"], !nvidia_driver_release().empty());
  EXPECT_EQ(lookup("matmul m=99 n=8 k=8")["outdated"], true);
}

TEST_F(Lookups, SeveralAbsentDevicesNeedAChoice) {
  tune("matmul m=8 n=8 k=8", {"matmul.unit"}, "tiletune.db", gpu("First GPU"));
  tune("matmul m=8 n=8 k=8", {"matmul.staged"}, "tiletune.db", gpu("Second GPU"));
  EXPECT_THAT(tiletune({"lookup", "matmul m=8 n=8 k=8"}).err,
              HasSubstr("choose with --device 'First GPU' or 'Second GPU'"));
  EXPECT_EQ(lookup("matmul m=8 n=8 k=8", {"--device", "second*"})["best"]["strategy"], "matmul.staged");
}

TEST_F(Lookups, WithoutAStoreAllIsInferredAndNoneIsMade) {
  EXPECT_EQ(lookup("reduce fn=sum shape=64x64 axis=1", {"--device", "cpu"})["match"], "inferred");
  EXPECT_FALSE(std::filesystem::exists(path("tiletune.db")));
  EXPECT_EQ(tiletune({"lookup", "matmul m=8 n=8 k=8", "--db", "mistyped.db"}).code, 3);
}

}  // namespace
}  // namespace tiletune
