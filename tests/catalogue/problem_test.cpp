#include <fmt/format.h>
#include <gmock/gmock.h>

#include "catalogue/errors.hpp"
#include "catalogue/operation.hpp"
#include "catalogue/problem_lines.hpp"
#include "catalogue/random_problems.hpp"
#include "tests/support/reading.hpp"

namespace tiletune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Problem, TransposesAndRowAlignmentChooseStrides) {
  const Problem problem = parse_problem_line("matmul batch=2 m=3 n=5 k=7 trans_a=true row_align=4");
  EXPECT_THAT(problem.operands[0].strides, ElementsAre(28, 1, 4));
  EXPECT_THAT(problem.operands[1].strides, ElementsAre(56, 8, 1));
  EXPECT_THAT(problem.operands[2].strides, ElementsAre(24, 8, 1));
  EXPECT_EQ(problem.flops, 420);
}

TEST(Problem, ABroadcastOperandCountsItsBytesOnce) {
  EXPECT_EQ(parse_problem_line("matmul dtype=f16 batch=3 m=2 n=4 k=5 strides.b=0x4x1").bytes(), 2 * (30 + 20 + 24));
}

TEST(Problem, WhatChangesNothingIsNotInTheLine) {
  EXPECT_EQ(
      parse_problem_line("matmul name=x count=3 k=4 n=8 m=2 batch=1 row_align=4 offset.a=0 strides.b=32x8x1").line,
      "matmul dtype=f32 m=2 n=8 k=4");
}

TEST(Problem, InterleavedOutputsThatDoNotOverlapAreAllowed) {
  EXPECT_EQ(parse_problem_line("matmul m=3 n=2 k=1 strides.c=0x2x3").operands.back().span(), 8);
}

TEST(Problem, EveryRandomProblemReadsBackFromItsLine) {
  Dice dice(1);
  for (int draw = 0; draw < 1000; ++draw) {
    const Problem drawn = random_problem(operations()[draw % operations().size()], dice);
    const Problem read = parse_problem_line(drawn.line);
    ASSERT_EQ(read.line, drawn.line);
    for (size_t i = 0; i < drawn.operands.size(); ++i) {
      ASSERT_EQ(read.operands[i].strides, drawn.operands[i].strides) << drawn.line;
      ASSERT_EQ(read.operands[i].offset, drawn.operands[i].offset) << drawn.line;
    }
  }
}

TEST(ProblemLine, ReadsTheSameHoweverItIsTyped) {
  for (const char* line :
       {"MatMul DTYPE=BF16 M=2 N=3 K=4 Trans_B=TRUE", "  matmul\tdtype = bf16  m= 2 n =3 k=4 trans_b=1 # why",
        "matmul, dtype=bf16, m=2,n=3;k=4; trans_b='true',",
        "op=matmul m=2 n=3 k=4 bias= trans_b=true dtype=\"bf16\""}) {
    EXPECT_EQ(parse_problem_line(line).line, "matmul dtype=bf16 m=2 n=3 k=4 trans_b=true") << line;
  }
}

TEST(ProblemLine, EachMistakeIsNamedWithItsPlace) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"matmul m=1 n=1 k=1 dtpye=f16", "unknown field 'dtpye'; did you mean 'dtype'?"},
      {"matmul m=1 n=1 k=1 dtype=fp16", "unknown dtype 'fp16'; did you mean 'f16'?"},
      {"matmull m=1 n=1 k=1", "unknown op 'matmull'; did you mean 'matmul'?"},
      {"matmul m=0 n=1 k=1", "m must be at least 1, not 0"},
      {"matmul m=1 n=-4 k=1", "n must be at least 1, not -4"},
      {"matmul m=1,024 n=1 k=1", "m must be a whole number, not '1,024'"},
      {"matmul m=1 n=1", "the field 'k' is missing"},
      {"matmul m=1 n=1 k=1 m=2", "the field 'm' is given twice"},
      {"matmul m=1 n=1 k=99999999999999999999", "k '99999999999999999999' overflows"},
      {"matmul m=4294967296 n=4294967296 k=1", "the size of c (1x4294967296x4294967296) overflows"},
      {"matmul m=9 n=1 k=1 strides.a=0x9000000000000000000x1", "the size of a (1x9x1) overflows"},
      {"matmul m=4 n=4 k=1 strides.c=0x3x1", "with strides 0x3x1, elements of the output c (1x4x4) overlap"},
      {"matmul m=4 n=4 k=1 strides.a=4x1", "strides.a has 2 values, but a has 3 axes"},
      {"matmul m=4 n=4 k=1 offset.bias=1", "unknown field 'offset.bias'"},
      {"matmul m=4 n=4 k=1 name=\"open", "the quote in '\"open' is never closed"}};
  for (const auto& [line, message] : mistakes) {
    const std::string text = "# layers\r\n\r\n" + line;
    EXPECT_THAT([&] { read_as_file(text); }, ThrowsMessage<InputError>(HasSubstr("f:3: " + message)));
  }
}

TEST(JsonCatalogue, SweepsExpandToTheCrossProductOverDefaults) {
  const std::vector<std::string> lines = lines_in(R"({
      "defaults": {"op": "matmul", "k": 8, "sweep": {"dtype": ["f16", "bf16"]}},
      "problems": [{"m": 1, "strides": {"a": [0, 0, 2]}, "sweep": {"n": [2, 3]}}, {"m": 4.0, "n": 4, "dtype": "tf32"}]})");
  EXPECT_THAT(
      lines, ElementsAre("matmul dtype=f16 m=1 n=2 k=8 strides.a=0x0x2", "matmul dtype=f16 m=1 n=3 k=8 strides.a=0x0x2",
                         "matmul dtype=bf16 m=1 n=2 k=8 strides.a=0x0x2",
                         "matmul dtype=bf16 m=1 n=3 k=8 strides.a=0x0x2", "matmul dtype=tf32 m=4 n=4 k=8"));
}

TEST(JsonCatalogue, EachMistakeIsNamedWithItsLine) {
  const std::string hundred = fmt::format("[{}]", fmt::join(std::vector(101, 1), ","));
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"[{\"op\": \"matmul\", \"n\": 1, \"k\": 1,\n\"m\": 0\n}]", "f:2: m must be at least 1"},
      {"{\"defaults\": {\"dtyp\": \"f16\"},\n\"problems\": [{\"op\": \"matmul\"}]}", "f:1: unknown field 'dtyp'"},
      {"{\n\"problem\": []}", "f:2: unknown key 'problem'; did you mean 'problems'?"},
      {"[{\"m\": 1,\n\"m\": 2}]", "f:2: 'm' is given twice"},
      {"[{\"m\": 1},\n\n]", "f:3: not valid JSON"},
      {std::string(100000, '['), "f:1: nested deeper than the limit"},
      {fmt::format(R"([{{"sweep": {{"m": {0}, "n": {0}, "k": {0}}}}}])", hundred),
       "more than the limit of 1000000 problems"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { read_as_file(mistake.first); }, ThrowsMessage<InputError>(HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace tiletune
