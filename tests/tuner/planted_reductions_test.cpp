#include "tests/support/planted.hpp"

namespace tiletune {
namespace {

TEST_F(Planted, TheCorrectReductionsPass) {
  for (const char* kernel : {"row_sum", "row_mean", "row_any", "row_max"}) {
    const Outcome outcome = gate(kernel);
    EXPECT_EQ(outcome.code, 0) << outcome.out;
    EXPECT_GE(outcome.candidates("passed").size(), 5) << kernel;
  }
}

TEST_F(Planted, ABf16SumThatDropsOneElementInAMillionIsCaught) {
  const Words problem{"reduce fn=sum dtype=bf16 shape=1x1000000 axis=1"};
  EXPECT_EQ(gate("row_sum", "", "", problem).code, 0);
  EXPECT_THAT(
      gate("row_sum", "sum += is_any", "sum += i == 654321 ? 0 : is_any", problem).candidates("wrong").at(0)["reason"],
      HasSubstr("on exact inputs"));
}

TEST_F(Planted, AnInexactKernelMayBreakTiesItsOwnWayButNotPickAnotherValue) {
  const auto inexact = [&](const std::string& from, const std::string& to) {
    EXPECT_EQ(gate("row_max", from, to, {"reduce fn=max with_indices=true shape=13x99 axis=1"}).code, 1);
    write("row_max.json", replaced(read("row_max.json"), "{", R"({"exact": false, )"));
    return tiletune({"check", "--kernel", "row_max.json", "--format", "json"});
  };
  const Outcome other_ties = inexact("row[i] > best", "row[i] >= best");
  EXPECT_EQ(other_ties.code, 0) << other_ties.out;
  EXPECT_EQ(other_ties.candidates("passed").at(0)["approximate"], true);
  EXPECT_EQ(inexact("where = i;", "where = i / 2;").code, 1);
}

std::vector<PlantedFault> reduction_faults() {
  return {
      {"AMeanWritesZeros", "row_mean", "sum / scale", "0", "wrong", "elements of y are wrong"},
      {"AnAnyAlwaysSaysYes", "row_any", "fminf(sum, 1)", "1", "wrong", "expected 0, got 1"},
      {"AnAnyTakesNanForZero", "row_any", "value != 0", "fabsf(value) > 0", "wrong", "on special inputs"},
      {"AMaxSkipsTheMiddleOfARow", "row_max", "++i", "i += i + 1 == length / 2 && length > 500 ? 2 : 1", "wrong",
       "elements of y are wrong"},
      {"TiesGoToTheHighestIndex", "row_max", "row[i] > best", "row[i] >= best", "wrong",
       "elements of indices are wrong"},
      {"PositiveZeroBeatsNegativeZero", "row_max", "row[i] > best",
       "row[i] > best || (row[i] == 0 && best == 0 && signbit(best))", "wrong", "on special inputs"},
      {"ANanIsIgnored", "row_max", " || (isnan(row[i]) && !isnan(best))", "", "wrong",
       "on special inputs.*expected -?nan"},
      {"RightValuesHaveWrongIndices", "row_max", "where = i;", "where = i % 256;", "wrong",
       "elements of indices are wrong"},
      {"ARowOfMinusInfinityGetsAnIndexOutOfRange", "row_max", "where = 0;", "where = length;", "wrong",
       "expected 0, got 517"},
  };
}

INSTANTIATE_TEST_SUITE_P(Reductions, PlantedFaults, testing::ValuesIn(reduction_faults()), name_of_fault);

}  // namespace
}  // namespace tiletune
