#include <SQLiteCpp/SQLiteCpp.h>

#include <csignal>
#include <thread>

#include "tests/support/cli.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;

class Runs : public Cli {
 protected:
  [[nodiscard]] Outcome run(Words more = {}) const {
    more.insert(more.begin(), {"run", "matmul name=small m=48 n=40 k=32", "--device", "cpu", "--format", "json"});
    return tiletune(more);
  }

  [[nodiscard]] int64_t query(const std::string& sql) const {
    return SQLite::Database(path("tiletune.db"), SQLite::OPEN_READWRITE, 10'000).execAndGet(sql).getInt64();
  }

  /// The live processes that work in this test's folder.
  [[nodiscard]] int processes() const {
    int count = 0;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
      count += fs::equivalent(entry.path() / "cwd", path(""), ignored) ? 1 : 0;
    }
    return count;
  }

  static bool eventually(const std::function<bool()>& condition) {
    for (int tries = 0; tries < 6000 && !condition(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return condition();
  }

  void interrupt_and_resume(int signal, int code) {
    write("c.txt", "matmul m=48 n=40 k=32\nmatmul m=900 n=900 k=900");
    const Words command{program, "run", "c.txt", "--device", "cpu", "--format", "json"};
    const pid_t process = start(command);
    ASSERT_TRUE(eventually([&] { return read(".err").find("[1/2]") != std::string::npos; }));
    kill(process, signal);
    EXPECT_EQ(finish(process).code, code);
    EXPECT_TRUE(eventually([&] { return processes() == 0; }));

    const int64_t stored = query("SELECT count(*) FROM results WHERE status = 'passed'");
    const Outcome resumed = finish(start(command));
    const std::vector<Json> passed = resumed.candidates("passed");
    EXPECT_EQ(resumed.code, 0);
    EXPECT_GT(stored, 0);
    EXPECT_EQ(std::ranges::count_if(passed, [](const Json& one) { return one["reused"] == true; }), stored);
    EXPECT_EQ(query("SELECT count(*) FROM results WHERE status = 'passed'"), std::ssize(passed));
  }
};

TEST_F(Runs, TheQuickSuitePrintsATableOfWinners) {
  const Outcome outcome = tiletune({"run", "quick", "--device", "cpu"});
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("square +matmul.[a-z]+ +[0-9.]+ [um]s +[0-9.]+% +[0-9.]+ (TFLOP|GB)/s +[0-9]+%"));
  EXPECT_THAT(outcome.err, HasSubstr("on cpu ("));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("candidates in [0-9.]+ m?s: .*% timing"));
  EXPECT_EQ(tiletune({"report"}).out, outcome.out);
}

TEST_F(Runs, ARepeatMeasuresNothingAndNamesTheSameWinner) {
  const Json first = run().json()["problems"][0];
  const int64_t rows = query("SELECT (SELECT count(*) FROM results) + (SELECT count(*) FROM races)");
  const Json second = run().json()["problems"][0];
  EXPECT_EQ(query("SELECT (SELECT count(*) FROM results) + (SELECT count(*) FROM races)"), rows);
  EXPECT_EQ(first["best"]["reused"], false);
  EXPECT_TRUE(std::ranges::all_of(second["candidates"], [](const Json& one) { return one["reused"] == true; }));
  EXPECT_EQ(second["best"]["time_us"], first["best"]["time_us"]);
  EXPECT_EQ(second["floor_us"], first["floor_us"]);
  EXPECT_EQ(tiletune({"report", "--format", "json"}).json()["problems"][0]["best"], first["best"]);
  EXPECT_GT(query("SELECT count(*) FROM result_sources JOIN sources USING (hash) WHERE text LIKE '%RegisterBlock%'"),
            0);
}

TEST_F(Runs, AnyOtherSettingMeasuresAgainAndKeepsTheHistory) {
  const size_t candidates = run({"--strategy", "matmul.unit"}).candidates("passed").size();
  for (Words setting : {Words{"--seed", "1"}, Words{"--threads", "7"}, Words{"--cache", "warm"}, Words{"--fresh"}}) {
    setting.insert(setting.end(), {"--strategy", "matmul.unit"});
    EXPECT_EQ(run(setting).json()["problems"][0]["best"]["reused"], false) << setting.front();
  }
  EXPECT_GE(query("SELECT count(*) FROM results WHERE status = 'passed'"), 4 * candidates);
}

TEST_F(Runs, ANewContenderRacesTheChampion) {
  ASSERT_EQ(run({"--strategy", "matmul.unit"}).code, 0);
  EXPECT_EQ(run({"--strategy", "matmul.packed"}).json()["problems"][0]["best"]["strategy"], "matmul.packed");
  EXPECT_EQ(query("SELECT max(n) FROM (SELECT count(DISTINCT strategy) AS n FROM finalists JOIN results ON id = result "
                  "GROUP BY race)"),
            2);
}

TEST_F(Runs, ASelectionFarBehindTheChampionStillHasAWinner) {
  const Json slowest =
      std::ranges::max(run({"--strategy", "matmul.unit", "--strategy", "matmul.packed"}).candidates("passed"), {},
                       [](const Json& one) { return one["time_us"].get<double>(); });
  EXPECT_EQ(
      run({"--strategy", slowest["strategy"], "--tiling", slowest["tiling"]}).json()["problems"][0]["best"]["tiling"],
      slowest["tiling"]);
}

TEST_F(Runs, ANarrowRunWithAnotherSeedDoesNotHideTheChampion) {
  const Json champion = run({"--strategy", "matmul.packed"}).json()["problems"][0]["best"];
  ASSERT_EQ(tiletune({"run", "matmul name=again m=48 n=40 k=32", "--device", "cpu", "--strategy", "matmul.unit",
                      "--seed", "1"})
                .code,
            0);
  const Json reported = tiletune({"report", "--format", "json"}).json()["problems"];
  EXPECT_THAT(reported[1]["candidates"].dump(), HasSubstr(champion["tiling"].get<std::string>()));
  EXPECT_EQ(reported[0]["best"], reported[1]["best"]);
}

TEST_F(Runs, CtrlCLosesNothingAndLeavesNoProcess) { interrupt_and_resume(SIGINT, 130); }

TEST_F(Runs, KillLosesNothingAndLeavesNoProcess) { interrupt_and_resume(SIGKILL, -SIGKILL); }

TEST_F(Runs, AWorkerInAnEndlessKernelDiesWithItsParent) {
  write("k.cu", R"(#include <cstdio>
__global__ void k(float* c) { printf("started\n"); while (true) { __nanosleep(1); } })");
  write(
      "k.json",
      R"({"name": "k", "op": "matmul", "source": "k.cu", "launches": [{"kernel": "k", "grid": 1, "block": 1, "args": ["c"]}]})");
  const pid_t process =
      start({program, "check", "matmul m=1 n=1 k=3000000", "--kernel", "k.json", "--device", "emulator"});
  ASSERT_TRUE(eventually([&] { return read(".err").find("started") != std::string::npos; }));
  kill(process, SIGKILL);
  EXPECT_EQ(finish(process).code, -SIGKILL);
  EXPECT_TRUE(eventually([&] { return processes() == 0; }));
}

TEST_F(Runs, BadInputGetsOneMessageAndLeavesTheStoreAsItWas) {
  ASSERT_EQ(run({"--strategy", "matmul.unit"}).code, 0);
  const std::string before = read("tiletune.db");
  write("c.txt", "matmul m=1 n=1 k=1\nmatmul m=1 n=0 k=1");
  const std::vector<std::tuple<Words, int, std::string>> cases{
      {{"c.txt"}, 2, "c.txt:2: n must be at least 1"},
      {{"quik"}, 2, "did you mean 'quick'?"},
      {{"--filter", "none*"}, 2, "no problem's name matches"},
      {{"--strategy", "matmul.unti"}, 2, "did you mean 'matmul.unit'?"},
      {{"--strategy", "matmul.wgmma"}, 2, "no selected strategy and tiling"},
      {{"--tiling", "rows=999"}, 2, "no selected strategy and tiling"},
      {{"-o", "./tiletune.db"}, 2, "would replace a file that this command reads"},
      {{"-o", "absent/out.json"}, 2, "cannot write there"},
      {{"matmul m=10000000 n=10000000 k=8"}, 3, "GiB of memory"}};
  for (const auto& [arguments, code, message] : cases) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.code, code) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(read("tiletune.db"), before) << message;
  }
}

TEST_F(Runs, AFileThatIsNotOurStoreIsLeftAlone) {
  write("notes.db", "my notes, which are not a database at all");
  SQLite::Database(path("other.db"), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec("CREATE TABLE t (x)");
  SQLite::Database(path("newer.db"), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE)
      .exec("PRAGMA application_id = 1953066085; PRAGMA user_version = 99");
  for (const auto& [file, message] : {std::pair{"notes.db", "not a tiletune store"},
                                      {"other.db", "not a tiletune store"},
                                      {"newer.db", "has format 99"}}) {
    const std::string before = read(file);
    const Outcome outcome = run({"--db", file});
    EXPECT_EQ(outcome.code, 3);
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(read(file), before);
  }
}

TEST_F(Runs, AMissingDeviceOrCompilerIsTheMachinesFault) {
  EXPECT_EQ(tiletune({"run", "quick", "--device", "cuda:99"}).code, 3);
  EXPECT_EQ(tiletune({"run", "quick", "--device", "gpu"}).code, 2);
  const Outcome outcome =
      finish(start({"env", "TILETUNE_CXX=absent-compiler", program, "run", "quick", "--device", "cpu"}));
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("needs g++"));
  EXPECT_FALSE(fs::exists(path("tiletune.db")));
}

TEST_F(Runs, AProblemThatNothingSelectedCanRunFails) { EXPECT_EQ(run({"--strategy", "matmul.dots"}).code, 1); }

TEST_F(Runs, ACheckRecordsVerdictsWithoutHidingTimes) {
  const Json timed = run({"--strategy", "matmul.unit"}).json()["problems"][0];
  ASSERT_EQ(tiletune({"check", "matmul name=small m=48 n=40 k=32", "--device", "cpu", "--db", "tiletune.db"}).code, 0);
  const Json reported = tiletune({"report", "--format", "json"}).json()["problems"];
  ASSERT_EQ(reported.size(), 1);
  EXPECT_EQ(reported[0]["best"], timed["best"]);
  EXPECT_GT(reported[0]["candidates"].size(), timed["candidates"].size());
}

TEST_F(Runs, ReplayLaunchesTheStoredWinner) {
  const Json best = run().json()["problems"][0]["best"];
  EXPECT_THAT(tiletune({"replay", "matmul m=48 n=40 k=32", "--device", "cpu"}).out,
              HasSubstr(best["strategy"].get<std::string>() + " " + best["tiling"].get<std::string>() + " passed"));
}

TEST_F(Runs, ASpentBudgetStartsFromTheInferredTilingAndSaysWhatItLeft) {
  const Json inferred = tiletune({"lookup", "matmul m=48 n=40 k=32", "--device", "cpu", "--format", "json"})
                            .json()["problems"][0]["best"];
  const Outcome outcome = run({"reduce fn=sum shape=4x4 axis=0", "--budget", "1ms"});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_EQ(outcome.json()["problems"][0]["best"]["tiling"], inferred["tiling"]);
  EXPECT_GT(outcome.candidates("skipped").size(), 20);
  EXPECT_EQ(outcome.candidates("skipped").at(0)["reason"], "untried within the budget");
  EXPECT_THAT(tiletune({"run", "matmul m=48 n=40 k=32", "--device", "cpu", "--budget", "1ms"}).out,
              HasSubstr("candidates untried"));
  EXPECT_EQ(run({"--budget", "ten minutes"}).code, 2);
}

TEST_F(Runs, AnAmpleBudgetTriesTheWholeSpaceOnce) {
  const Words problem{
      "run", "reduce fn=sum shape=9x64 axis=1", "--device", "cpu", "--strategy", "reduce.rows", "--format", "json"};
  const auto with = [&](const Words& more) {
    Words command = problem;
    command.insert(command.end(), more.begin(), more.end());
    return tiletune(command).candidates("passed").size();
  };
  const size_t searched = with({"--budget", "1h"});
  EXPECT_EQ(query("SELECT count(*) FROM results WHERE status = 'passed'"), searched);
  EXPECT_EQ(with({"--exhaustive"}), searched);
}

}  // namespace
}  // namespace tiletune
