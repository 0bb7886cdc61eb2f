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

TEST(Spreadsheet, ReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"op,m,n,k,trans_b\nmatmul,2,3,4,true\nmatmul,5,6,7,",
        "OP;M;N;K;Trans B\r\nMatMul;2;3;4;TRUE\r\n;;;;\r\nmatmul;5,0;6;7;\r\n",
        "Layers of our model, v2\n\nop\tm\tn\tk\ttrans_b\tnotes\n matmul \t 2\t3.0\t4\tyes\t\"a, b\"\nmatmul\t5\t6\t7",
        "\"op\",\"m\",\"n\",\"k\",\"trans_b\",\r\"matmul\",\"2\",\"3\",\"4\",\"1\",\rmatmul,5,6,7,,"}) {
    EXPECT_THAT(lines_in(text),
                ElementsAre("matmul dtype=f32 m=2 n=3 k=4 trans_b=true", "matmul dtype=f32 m=5 n=6 k=7"))
        << text;
  }
}

TEST(Spreadsheet, ForeignHeadersAreMappedAndTheRestIsSet) {
  const ReadOptions options{.overrides = {{"op", "conv"}, {"out_channels", "8"}},
                            .columns = {{"input_0", "Height"}, {"input_1", "width"}, {"in_channels", "Depth"}}};
  EXPECT_THAT(lines_in("Layer, Height, Width, Depth, Kernel\nfirst, 9, 7, 3, \"(3, 1)\"", options),
              ElementsAre("conv dtype=f32 input=9x7 in_channels=3 out_channels=8 kernel=3x1"));
}

TEST(Spreadsheet, WhatIsAmbiguousIsAnErrorThatNamesIt) {
  for (const auto& mistake : std::vector<std::pair<std::string, std::string>>{
           {"op;m;n;k\nmatmul;1.024;1;1", "f:2: the number '1.024' is ambiguous"},
           {"op,m,n,k\nmatmul,\"4,096\",1,1", "f:2: the number '4,096' is ambiguous"},
           {"op,m,n,k\nmatmul,1,1,4,096", "f:2: the row 'matmul,1,1,4,096' has 5 cells"},
           {"op,input,kernel,in_channels,out_channels,padding\nconv,9x9,7x1,1,1,\"3,0\"",
            "f:2: the number '3,0' is ambiguous"},
           {"op,m,n,k,M\nmatmul,1,1,1,1", "f:1: two columns have the header 'M'"},
           {"op,m,n\nmatmul,1,1", "f:1: no column holds the field 'k'"},
           {"op,m,n,k,dtpye\nmatmul,1,1,1,f16", "did you mean 'dtype'?"}}) {
    EXPECT_THAT([&] { read_as_file(mistake.first); }, ThrowsMessage<InputError>(HasSubstr(mistake.second)));
  }
}

TEST(Spreadsheet, ARowThatLooksLikeACommentIsCounted) {
  EXPECT_EQ(read_as_file("# name,op,m,n,k\n#1,matmul,4,8,16\n# a remark\n2,matmul,4,8,32").tally().text(),
            "2 entries: 1 taken, 0 merged, 1 skipped\n  skipped 1: a row that starts with # (first at f:2)");
}

TEST(Overrides, AreBlamedForWhatTheyBreakAndReplaceACount) {
  const char* text = "MIOpenDriver conv -F 1\nMIOpenDriver conv -F 1";
  EXPECT_THAT([&] { lines_in(text, {.overrides = {{"groups", "2"}}}); },
              ThrowsMessage<InputError>(HasSubstr("f:1: with --set, groups 2 does not divide")));
  EXPECT_THAT(lines_in(text, {.overrides = {{"count", "5"}}}), ElementsAre(testing::EndsWith(" count=5")));
  EXPECT_THAT([&] { lines_in(text, {.columns = {{"m", "Rows"}}}); },
              ThrowsMessage<InputError>(HasSubstr("no source is a spreadsheet")));
}

TEST(Overrides, HoldWhereAnOperationHasTheFieldAndMustHoldSomewhere) {
  const char* text = "matmul m=1 n=1 k=1 batch=2\nreduce fn=sum shape=4 axis=0";
  EXPECT_THAT(lines_in(text, {.overrides = {{"batch", "8"}, {"dtype", "bf16"}}}),
              ElementsAre("matmul dtype=bf16 batch=8 m=1 n=1 k=1", "reduce dtype=bf16 fn=sum shape=4 axis=0"));
  EXPECT_THAT([&] { lines_in(text, {.overrides = {{"groups", "2"}}}); },
              ThrowsMessage<InputError>(HasSubstr("none of these problems")));
  EXPECT_THAT([&] { lines_in(text, {.overrides = {{"dtyp", "f16"}}}); },
              ThrowsMessage<InputError>(HasSubstr("did you mean 'dtype'?")));
}

TEST(RoundTrip, AnyProblemThroughASpreadsheet) {
  Dice dice(3);
  for (int draw = 0; draw < 300; ++draw) {
    const Problem problem = random_problem(operations()[draw % operations().size()], dice);
    const std::string separator = dice.pick(std::array{",", ";", "\t", " , "});
    const std::string end = dice.pick(std::array{"\n", "\r\n", "\r", "\n\n"});
    std::vector<std::string> header;
    std::vector<std::string> row;
    for (const Setting& setting : settings_of_line(problem.line, "")) {
      header.push_back(setting.name);
      row.push_back(dice.one_in(3) ? '"' + setting.text + '"' : setting.text);
    }
    const std::string text = fmt::format("{0}{1}{3}{2}{3}", dice.one_in(2) ? "Our layers" + end : "",
                                         fmt::join(header, separator), fmt::join(row, separator), end);
    ASSERT_THAT(lines_in(text), ElementsAre(problem.line)) << text;
  }
}

}  // namespace
}  // namespace tiletune
