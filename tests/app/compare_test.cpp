#include "tests/support/stores.hpp"

namespace tiletune {
namespace {

class Comparisons : public Stores {
 protected:
  void add(const char* file, int m, const Result& result, double control_us = 10) {
    MadeStore(path(file), gpu()).add(parse_problem_line("matmul n=8 k=8 m=" + std::to_string(m)), {result}, control_us);
  }

  static Result taking(double us) { return timed("matmul.unit", "default", us); }

  std::map<std::string, std::string> changes(Words more = {}) {
    more.insert(more.begin(), {"compare", "old.db", "new.db", "--format", "json"});
    const Json document = tiletune(more).json();
    std::map<std::string, std::string> by_name;
    for (const Json& problem : document["problems"]) {
      by_name[problem["name"]] = problem["change"];
    }
    return by_name;
  }
};

TEST_F(Comparisons, EachProblemGetsItsChange) {
  for (const int m : {1, 2, 3, 4, 5}) {
    add("old.db", m, taking(100));
  }
  add("new.db", 1, taking(130));
  add("new.db", 2, taking(70));
  add("new.db", 3, taking(104));
  add("new.db", 4,
      {.strategy = "matmul.unit", .tiling = "default", .status = Status::wrong, .reason = "3 elements are wrong"});
  add("new.db", 6, taking(100));
  EXPECT_THAT(changes(),
              testing::ElementsAre(
                  testing::Pair("matmul-1x8x8-f32", "slower"), testing::Pair("matmul-2x8x8-f32", "faster"),
                  testing::Pair("matmul-3x8x8-f32", "same"), testing::Pair("matmul-4x8x8-f32", "newly failing"),
                  testing::Pair("matmul-5x8x8-f32", "missing"), testing::Pair("matmul-6x8x8-f32", "new")));
  EXPECT_EQ(changes({"--threshold", "2"}).at("matmul-3x8x8-f32"), "slower");
  const Outcome markdown = tiletune({"compare", "old.db", "new.db", "--format", "markdown"});
  EXPECT_EQ(markdown.code, 1);
  EXPECT_THAT(markdown.out,
              testing::StartsWith(
                  "### 2 regressions: 1 newly failing, 1 slower, 1 missing, 1 faster, 1 new, 1 same\n\n| problem"));
  EXPECT_THAT(markdown.out, HasSubstr("+30.0%"));
  EXPECT_EQ(tiletune({"compare", "old.db", "new.db", "--filter", "matmul-[2356]*"}).code, 0);
}

TEST_F(Comparisons, SpreadAndTheControlsDriftAreNoise) {
  for (const int m : {1, 2, 3}) {
    add("old.db", m, taking(100));
  }
  add("new.db", 1, {.strategy = "matmul.unit", .tiling = "default", .samples_us = {99, 110, 130, 150, 170}});
  add("old.db", 4, taking(100));
  add("new.db", 4, {.strategy = "matmul.unit", .tiling = "default", .samples_us = {100, 200, 9000}});
  add("new.db", 2, taking(130), 13);
  add("new.db", 3, taking(130), 7);
  EXPECT_THAT(changes(), testing::ElementsAre(testing::Pair(testing::_, "same"), testing::Pair(testing::_, "same"),
                                              testing::Pair(testing::_, "slower"),
                                              testing::Pair(testing::_, "too noisy to tell")));
}

TEST_F(Comparisons, AVendorLibraryThatMovedOnOneProblemMakesMemoryBoundOnesNoisy) {
  const auto add_with_vendor = [&](const char* file, const char* line, double ours, double theirs) {
    MadeStore(path(file), gpu())
        .add(parse_problem_line(line), {taking(ours), {.strategy = "library", .vendor = true, .samples_us = {theirs}}});
  };
  for (const char* line : {"reduce name=moved fn=sum shape=9 axis=0", "reduce name=memory fn=sum shape=8 axis=0",
                           "matmul name=compute m=999 n=999 k=999"}) {
    add_with_vendor("old.db", line, 100, 100);
    add_with_vendor("new.db", line, 130, std::string_view(line).find("moved") != std::string_view::npos ? 75 : 100);
  }
  EXPECT_EQ(changes().at("memory"), "same");
  EXPECT_EQ(changes().at("compute"), "slower");
  EXPECT_EQ(changes({"--filter", "memory"}).at("memory"), "slower");
}

}  // namespace
}  // namespace tiletune
