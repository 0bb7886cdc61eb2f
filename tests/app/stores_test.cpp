#include "tests/support/stores.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>
#include <unistd.h>

#include <set>

namespace tiletune {
namespace {

namespace fs = std::filesystem;

class SharedStores : public Stores {
 protected:
  /// Every row of every table.
  [[nodiscard]] std::string rows_of(const std::string& file) const {
    SQLite::Database database(path(file));
    std::string text;
    for (SQLite::Statement tables(database, "SELECT name FROM sqlite_master WHERE type = 'table'");
         tables.executeStep();) {
      for (SQLite::Statement rows(database, "SELECT * FROM " + tables.getColumn(0).getString() + " ORDER BY 1, 2");
           rows.executeStep();) {
        for (int column = 0; column < rows.getColumnCount(); ++column) {
          text += rows.getColumn(column).getString() + '|';
        }
      }
    }
    return text;
  }

  void write_problems(int count) const {
    std::string text;
    for (int m = 1; m <= count; ++m) {
      text += fmt::format("reduce name=p{0} fn=sum shape={0}x64 axis=1\n", m + 8);
    }
    write("c.txt", text);
  }

  [[nodiscard]] std::multiset<std::string> names_from(const Words& command) const {
    const Json document = finish(start(command)).json();
    std::multiset<std::string> names;
    for (const Json& problem : document["problems"]) {
      names.insert(problem["name"].get<std::string>());
    }
    return names;
  }

  static constexpr const char* small_run = "\"$0\" run c.txt --device cpu --threads 1 --strategy reduce.rows";
};

TEST_F(SharedStores, MergingIsIdempotentAndIndependentOfOrder) {
  tune("matmul name=shared m=8 n=8 k=8", {"matmul.unit"}, "a.db");
  tune("matmul name=shared count=2 m=8 n=8 k=8", {"matmul.staged"}, "b.db");
  tune("matmul m=9 n=8 k=8", {"matmul.unit"}, "c.db");
  ASSERT_EQ(tiletune({"merge", "a.db", "b.db", "c.db", "--db", "first.db"}).code, 0);
  ASSERT_EQ(tiletune({"merge", "c.db", "b.db", "a.db", "b.db", "first.db", "--db", "second.db"}).code, 0);
  ASSERT_EQ(tiletune({"merge", "second.db", "--db", "second.db"}).code, 0);
  EXPECT_EQ(rows_of("first.db"), rows_of("second.db"));
  const Json merged = tiletune({"report", "--db", "second.db", "--format", "json"}).json()["problems"];
  ASSERT_EQ(merged.size(), 2);
  EXPECT_EQ(merged[0]["problem"]["count"], 2);
  EXPECT_THAT(merged[0]["candidates"].dump(), testing::AllOf(HasSubstr("matmul.unit"), HasSubstr("matmul.staged")));
}

TEST_F(SharedStores, EightWritersAtOnceLoseNothing) {
  write_problems(16);
  const std::string script =
      fmt::format("for i in 0 1 2 3 4 5 6 7; do {} --shard $i/8 --format json -o $i.json & done; wait", small_run);
  const Outcome outcome = finish(start({"sh", "-c", script, program}));
  size_t printed = 0;
  for (int shard = 0; shard < 8; ++shard) {
    printed += Outcome{.out = read(fmt::format("{}.json", shard))}.candidates("passed").size();
  }
  const Outcome stored = tiletune({"report", "--format", "json"});
  EXPECT_EQ(stored.json()["problems"].size(), 16) << outcome.err;
  EXPECT_EQ(stored.candidates("passed").size(), printed);
}

TEST_F(SharedStores, ShardsSplitStablyWhateverTheCompany) {
  write_problems(40);
  std::multiset<std::string> all;
  for (const char* shard : {"0/3", "1/3", "2/3"}) {
    std::multiset<std::string> names = names_from({program, "list", "c.txt", "--format", "json", "--shard", shard});
    EXPECT_THAT(names.size(), testing::AllOf(testing::Gt(5), testing::Lt(25)));
    EXPECT_THAT(names_from({program, "list", "quick", "c.txt", "--format", "json", "--shard", shard}),
                testing::IsSupersetOf(names));
    all.merge(names);
  }
  EXPECT_EQ(all, names_from({program, "list", "c.txt", "--format", "json"}));
  EXPECT_EQ(tiletune({"list", "c.txt", "--shard", "3/3"}).code, 2);
}

TEST_F(SharedStores, AutomaticShardsComeFromSlurmOrMpi) {
  write_problems(40);
  const std::vector<std::pair<Words, std::string>> cases{
      {{"SLURM_ARRAY_TASK_ID=5", "SLURM_ARRAY_TASK_MIN=1", "SLURM_ARRAY_TASK_MAX=7", "SLURM_ARRAY_TASK_STEP=2",
        "SLURM_ARRAY_TASK_COUNT=4", "ENVIRONMENT=BATCH", "SLURM_PROCID=0", "SLURM_NTASKS=8"},
       "2/4"},
      {{"SLURM_ARRAY_TASK_ID=1", "SLURM_ARRAY_TASK_COUNT=2", "ENVIRONMENT=BATCH", "SLURM_PROCID=2",
        "SLURM_STEP_NUM_TASKS=3"},
       "5/6"},
      {{"OMPI_COMM_WORLD_RANK=1", "OMPI_COMM_WORLD_SIZE=4", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1"}, "1/4"},
      {{"PMI_RANK=2", "PMI_SIZE=3"}, "2/3"}};
  for (auto [command, shard] : cases) {
    command.insert(command.begin(), {"env", "-i"});
    command.insert(command.end(), {program, "list", "c.txt", "--format", "json", "--shard", "auto"});
    EXPECT_EQ(names_from(command), names_from({program, "list", "c.txt", "--format", "json", "--shard", shard}))
        << shard;
  }
  EXPECT_EQ(finish(start({"env", "-i", program, "list", "c.txt", "--shard", "auto"})).code, 2);
}

TEST_F(SharedStores, EachAutomaticShardHasAStoreOfItsOwn) {
  write_problems(3);
  const std::string script =
      fmt::format("for i in 0 1; do PMI_RANK=$i PMI_SIZE=2 {} --shard auto || exit; done", small_run);
  ASSERT_EQ(finish(start({"sh", "-c", script, program})).code, 0);
  ASSERT_EQ(tiletune({"merge", "tiletune.shard-0.db", "tiletune.shard-1.db"}).code, 0);
  EXPECT_THAT(names_from({program, "report", "--format", "json"}), testing::ElementsAre("p10", "p11", "p9"));
}

TEST_F(SharedStores, ATruncatedOneIsRefusedByEveryCommandAndLeftAsItIs) {
  tune("matmul m=8 n=8 k=8", {"matmul.unit"}, "good.db");
  const std::string good = read("good.db");
  for (const size_t size : {size_t{1}, size_t{8192}, good.size() - 100}) {
    write("tiletune.db", good.substr(0, size));
    for (const Words& command : std::vector<Words>{{"report"},
                                                   {"export"},
                                                   {"lookup", "matmul m=8 n=8 k=8"},
                                                   {"compare", "good.db", "tiletune.db"},
                                                   {"merge", "good.db"},
                                                   {"merge", "tiletune.db", "--db", "good.db"},
                                                   {"run", "matmul m=8 n=8 k=8", "--device", "cpu"}}) {
      const Outcome outcome = tiletune(command);
      EXPECT_EQ(outcome.code, 3) << command.front() << " at " << size;
      EXPECT_THAT(outcome.err, testing::ContainsRegex("tiletune.db: (the store is truncated|not a tiletune store)"));
    }
    EXPECT_EQ(read("tiletune.db"), good.substr(0, size));
    EXPECT_EQ(read("good.db"), good);
  }
}

TEST_F(SharedStores, AReadOnlyOneCanBeReadAndNotWritten) {
  tune("matmul m=8 n=8 k=8", {"matmul.unit"});
  tune("matmul m=9 n=8 k=8", {"matmul.unit"}, "other.db");
  const std::string before = read("tiletune.db");
  fs::permissions(path("tiletune.db"), fs::perms::owner_read);
  // Root ignores permissions until it gives up the right to.
  const std::string as_user = geteuid() == 0 ? "setpriv --bounding-set=-dac_override \"$0\"" : "\"$0\"";
  EXPECT_EQ(finish(start({"sh", "-c", as_user + " report", program})).code, 0);
  const Outcome outcome = finish(start({"sh", "-c", as_user + " merge other.db", program}));
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("read-only"));
  EXPECT_EQ(read("tiletune.db"), before);
}

TEST_F(SharedStores, AWriteThatDoesNotFitHarmsNeitherStoreNorOutput) {
  tune("matmul m=8 n=8 k=8", {"matmul.unit"});
  for (int m = 9; m < 30; ++m) {
    tune(parse_problem_line(fmt::format("matmul m={} n=8 k=8", m)), {"matmul.unit", "matmul.staged"}, "other.db");
  }
  write("r.json", "earlier");
  const std::string before = rows_of("tiletune.db");
  const std::string limit = fmt::format("--fsize={}", fs::file_size(path("tiletune.db")));
  const Outcome merge = finish(start({"prlimit", limit, program, "merge", "other.db"}));
  EXPECT_EQ(merge.code, 3);
  EXPECT_THAT(merge.err, HasSubstr("disk"));
  EXPECT_EQ(finish(start({"prlimit", "--fsize=9000", program, "report", "--db", "other.db", "--format", "json", "-o",
                          "r.json"}))
                .code,
            3);
  EXPECT_EQ(read("r.json"), "earlier");
  EXPECT_EQ(tiletune({"report"}).code, 0);
  EXPECT_EQ(rows_of("tiletune.db"), before);
}

TEST_F(SharedStores, OneOfFormat1IsReadAsItIsAndMigratedByItsNextWriter) {
  tune("matmul m=9 n=8 k=8", {"matmul.unit"}, "old.db");
  const std::string report = tiletune({"report", "--db", "old.db", "--format", "json"}).out;
  SQLite::Database(path("old.db"), SQLite::OPEN_READWRITE).exec("DROP TABLE clocks; PRAGMA user_version = 1");
  const std::string bytes = read("old.db");
  EXPECT_EQ(tiletune({"report", "--db", "old.db", "--format", "json"}).out, report);
  ASSERT_EQ(tiletune({"merge", "old.db", "--db", "merged.db"}).code, 0);
  EXPECT_EQ(tiletune({"report", "--db", "merged.db", "--format", "json"}).out, report);
  EXPECT_EQ(read("old.db"), bytes);

  SQLite::Database(path("merged.db"), SQLite::OPEN_READWRITE)
      .exec("INSERT INTO clocks SELECT problem, environment, id, 1755, 2619, 1 FROM races");
  ASSERT_EQ(tiletune({"merge", "merged.db", "--db", "old.db"}).code, 0);
  EXPECT_EQ(SQLite::Database(path("old.db")).execAndGet("PRAGMA user_version").getInt(), 2);
  Json migrated = tiletune({"report", "--db", "old.db", "--format", "json"}).json();
  EXPECT_EQ(std::exchange(migrated["problems"][0]["clocks"], nullptr),
            Json({{"sm_mhz", 1755}, {"memory_mhz", 2619}, {"throttled", true}}));
  EXPECT_EQ(migrated, Json::parse(report));
}

}  // namespace
}  // namespace tiletune
