#include <fmt/core.h>

#include "tests/support/ptx.hpp"

namespace tiletune {
namespace {

using testing::HasSubstr;
using Parsing = Ptx;

TEST_F(Parsing, MalformedPtxIsACompileErrorThatNamesItsLine) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"add.u32 r0, r1 r2;", "expected ';', and found 'r2'"},
      {"add.u32 r0, r1;", "an operand is missing"},
      {"add.u32 r0, r1, r32;", "'r32' is not declared"},
      {"add.u64 d0, d1, r2;", "a register of 32 bits stands where one of 64 is needed"},
      {"add.u32 5, r1, r2;", "a destination must be a register"},
      {"ld.global.v2.u32 {r0, r1, r2}, [words];", "must have 2 elements"},
      {"@r0 exit;", "a guard must be a predicate"},
      {"bra nowhere;", "there is no label 'nowhere'"},
      {"here: here: exit;", "declared twice"},
      {"mov.u64 d0, 99999999999999999999;", "not a number of up to 64 bits"},
      {"mov.u32 r0, 1 / 0;", "divided by zero"},
      {"/* exit;", "a comment never ends"},
      {".local .b8 huge[1000000]; mov.u64 d0, huge;", "over 512 KiB of local memory"},
      {".local .b8 huge[99999999][99999999];", "is over 16 GiB"},
      {std::string(100'000, '{'), "nested more than 200 deep"},
      {"mov.u32 r0, " + std::string(100'000, '('), "nested more than 200 deep"},
      {"mov.u32 r0, " + std::string(100'000, '{'), "nested more than 200 deep"}};
  for (const auto& [body, message] : mistakes) {
    EXPECT_THAT(run(body), testing::AllOf(testing::StartsWith("line 9 of the PTX: "), HasSubstr(message)))
        << body.substr(0, 50);
    EXPECT_EQ(status, Status::compile_error);
  }
  EXPECT_THAT(run(".shared .b8 more[40000]; mov.u32 r0, tile; mov.u32 r0, more;"),
              HasSubstr("56384 bytes of static shared memory"));
}

TEST_F(Parsing, PtxPastTheLimitIsRefusedUnread) {
  EXPECT_THAT([] { ptx::parse(std::string(ptx::largest_module + 1, '\0')); },
              testing::ThrowsMessage<Fault>(HasSubstr("where the limit is 256")));
}

TEST_F(Parsing, WhatTheEmulatorLacksIsUnverifiedByNameOnceItIsReached) {
  const std::vector<std::pair<std::string, std::string>> unknowns{
      {"tex.1d.v4.f32.s32 {r0, r1, r2, r3}, [words, {r4}];", "reaches tex.1d.v4.f32.s32"},
      {"add.wobbly.u32 r0, r1, r2;", "reaches add.wobbly.u32"},
      {"add.u32 r0, r1, r2, r3;", "add.u32 with 4 operands"},
      {"mov.u32 r0, %pm0;", "reaches %pm0"},
      {"mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r0, r1}, {r2, r3, r4, r5}, {r4, r5}, {r0, r1}, r6, 0;",
       "mma.sp"}};
  for (const auto& [body, message] : unknowns) {
    EXPECT_THAT(run(body), HasSubstr(message));
    EXPECT_EQ(status, Status::unverified);
    EXPECT_EQ(run("exit; " + body), "");
  }
  EXPECT_THAT(run("call launch;", {}, ".extern .func launch;"), HasSubstr("calls launch"));
  EXPECT_THAT(run("", {}, ".wobbly 3"), HasSubstr("lacks the directive .wobbly"));
  EXPECT_EQ(status, Status::unverified);
}

TEST_F(Parsing, NamesAndLabelsBelongToTheirBlocks) {
  EXPECT_EQ(value("mov.u32 r0, 1; { .reg .b32 r0; mov.u32 r0, 7; bra end; trap; end: } { bra end; trap; end: add.u32 "
                  "r0, r0, (2 << 3) | 010; }"),
            25);
}

TEST_F(Parsing, InitialValuesMayBeAddresses) {
  EXPECT_EQ(run("ld.const.u64 d0, [table+8]; ld.u32 r0, [d0]; st.global.u32 [words], r0;", {},
                ".global .u32 rows[2][3] = {{1}, {4, 5}}; .const .u64 table[] = {0, generic(rows) + 16};"),
            "");
  EXPECT_EQ(words[0], 5);
}

TEST_F(Parsing, AFindingNamesItsSourceLineThroughInlining) {
  EXPECT_THAT(run(R"(.loc 1 40 3
                     .loc 1 20 5, function_name a, inlined_at 1 40 3
                     .loc 2 7 1, function_name b, inlined_at 1 20 5
                     setp.eq.u32 p0, tid, 33; @p0 trap;)",
                  {.block = {64, 1, 1}}, R"(.file 1 "/a/gemm.cu" .file 2 "/a/tile.cuh")"),
              HasSubstr("trap: at tile.cuh:7 (inlined at gemm.cu:20, gemm.cu:40), thread 33 in warp 1 of block 0"));
}

}  // namespace
}  // namespace tiletune
