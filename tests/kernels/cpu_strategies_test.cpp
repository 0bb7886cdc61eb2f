#include <fmt/core.h>
#include <gtest/gtest.h>

#include "catalogue/problem_lines.hpp"
#include "tests/support/devices.hpp"
#include "tuner/devices/discovery.hpp"

namespace tiletune {
namespace {

Selection only(const std::string& strategy, std::string_view tiling) {
  return {.strategies = {&built_in(strategy)}, .tiling = Tiling::parse(tiling)};
}

TEST(CpuTopK, SortsAnyNumberOfResultsWhateverTheirOrderAndTies) {
  for (const int k : {1, 3, 4, 5, 17, 64, 259, 1100}) {
    const std::string line = fmt::format("reduce fn=topk k={} with_indices=true shape=12x9001 axis=1", k);
    EXPECT_EQ(check_on("cpu", line, only("reduce.topk_sieve", "group=8")).count(Status::passed), 1) << line;
  }
}

TEST(CpuMatmul, AnyNumberOfThreadsSharesOutEveryPanelOnce) {
  const Problem problem = parse_problem_line("matmul batch=3 m=139 n=301 k=270 trans_b=true");
  for (const int threads : {1, 5, 7}) {
    Session session({.device = find_device("cpu", threads), .threads = 2, .fenced = true});
    const Selection selection = only("matmul.packed", "rows=256,columns=1024");
    EXPECT_EQ(session.run({.problems = {problem}, .selection = selection}, nullptr).front().count(Status::passed), 1)
        << threads << " threads";
  }
}

}  // namespace
}  // namespace tiletune
