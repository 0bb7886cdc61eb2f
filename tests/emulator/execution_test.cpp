#include <fmt/core.h>

#include <numeric>

#include "tests/support/ptx.hpp"
#include "tuner/emulator/tensor_map.hpp"

namespace tiletune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Execution : public Ptx {
 protected:
  /// Each thread's r0.
  std::vector<uint32_t> results(const std::string& body, int threads, const std::string& declarations = "") {
    EXPECT_EQ(
        run(body + "mad.wide.u32 d7, tid, 4, words; st.global.u32 [d7], r0;", {.block = {threads, 1, 1}}, declarations),
        "")
        << body;
    return {words, words + threads};
  }
};

TEST_F(Execution, LanesShuffleVoteMatchReduceAndElect) {
  EXPECT_THAT(results("shfl.sync.down.b32 r0|p0, tid, 1, 0x1E1F, 15; @!p0 add.u32 r0, r0, 10;", 4),
              ElementsAre(1, 11, 3, 13));
  EXPECT_THAT(results("shfl.sync.up.b32 r0, tid, 2, 0, 15;", 4), ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(results("shfl.sync.bfly.b32 r0, tid, 3, 31, 15;", 4), ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(results("setp.ne.u32 p0, tid, 1; vote.sync.ballot.b32 r0, p0, -1;", 3), ElementsAre(5, 5, 5));
  EXPECT_THAT(results("and.b32 r1, tid, 1; match.any.sync.b32 r0, r1, 7;", 3), ElementsAre(5, 2, 5));
  EXPECT_THAT(results("sub.s32 r1, tid, 1; redux.sync.min.s32 r0, r1, 7;", 3), testing::Each(0xFFFFFFFF));
  EXPECT_THAT(results("elect.sync _|p0, -1; selp.u32 r0, 1, 0, p0;", 32), testing::Contains(1).Times(1));
  EXPECT_THAT(results("setp.lt.u32 p0, tid, 40; bar.red.popc.u32 r0, 0, p0;", 70), testing::Each(40));
}

TEST_F(Execution, LanesMeetAtDifferentShuffles) {
  EXPECT_THAT(results(R"(setp.eq.u32 p0, tid, 0; @p0 bra other; shfl.sync.bfly.b32 r0, 7, 1, 31, 3; bra end;
                         other: shfl.sync.bfly.b32 r0, 9, 1, 31, 3; end:)",
                      2),
              ElementsAre(7, 9));
  EXPECT_THAT(run("shfl.sync.idx.b32 r0, tid, 0, 31, 1;", 2), HasSubstr("bad lane mask"));
}

TEST_F(Execution, CallsMayRecurseAndGoThroughPointers) {
  EXPECT_THAT(
      results(
          R"(and.b32 r1, tid, 1; mul.wide.u32 d0, r1, 8; mov.u64 d1, table; add.u64 d0, d0, d1; ld.global.u64 d0, [d0];
                         { .param .b32 n; .param .b32 result; st.param.b32 [n], tid; any: .callprototype (.param .b32 _) _ (.param .b32 _);
                           call (result), d0, (n), any; ld.param.b32 r0, [result]; })",
          6, R"(
      .func (.param .b32 out) factorial(.param .b32 in) {
        .reg .b32 n, m; .reg .pred last; .local .b32 kept;
        ld.param.b32 n, [in]; st.local.b32 [kept], n; st.param.b32 [out], 1; setp.eq.u32 last, n, 0; @last ret;
        { .param .b32 less; .param .b32 result; sub.u32 m, n, 1; st.param.b32 [less], m; call (result), factorial, (less); ld.param.b32 m, [result]; }
        ld.local.b32 n, [kept]; mul.lo.u32 n, n, m; st.param.b32 [out], n; ret;
      }
      .func (.reg .b32 out) square(.reg .b32 in) { mul.lo.u32 out, in, in; ret; }
      .global .u64 table[2] = {factorial, square};)"),
      ElementsAre(1, 1, 2, 9, 24, 25));
  EXPECT_THAT(run("call deeper;", {}, ".func deeper { call deeper; }"), HasSubstr("stack overflow"));
}

TEST_F(Execution, GenericAddressesReachEachSpaceAndNoFurther) {
  EXPECT_EQ(
      value(R"(.local .b32 own; cvta.local.u64 d1, own; cvta.shared.u64 d2, tile; st.u32 [d1], 3; st.u32 [d2+8], 4;
                     ld.local.u32 r1, [own]; ld.shared.u32 r2, [tile+8]; isspacep.shared p0, d2; @p0 mul.lo.u32 r0, r1, r2;)"),
      12);
  EXPECT_THAT(run("cvta.shared.u64 d0, tile; ld.global.u32 r0, [d0];"), HasSubstr("wrong memory space"));
  EXPECT_THAT(run(".local .b32 own[4]; st.local.u32 [own+16], 1;"),
              HasSubstr("local memory at byte offset 16, which has 16 bytes"));
  EXPECT_THAT(run("ld.global.u32 r0, [one+4];", {}, ".global .u32 one; .global .u32 two;"),
              HasSubstr("the variable one at byte offset 4"));
  EXPECT_THAT(run("ld.shared.v4.u32 {r0, r1, r2, r3}, [tile+8];"), HasSubstr("misaligned access"));
}

TEST_F(Execution, PrintfFormatsItsArguments) {
  testing::internal::CaptureStdout();
  EXPECT_EQ(
      run(R"(.local .align 8 .b8 list[24]; st.local.u32 [list], -3; st.local.f64 [list+8], 2.5; mov.u64 d0, text; st.local.u64 [list+16], d0;
                   cvta.local.u64 d1, list; mov.u64 d0, form; call (r0), vprintf, (d0, d1);)",
          {}, R"(
      .extern .func (.param .b32 count) vprintf(.param .b64 form, .param .b64 list);
      .global .b8 form[] = {37, 51, 100, 32, 37, 46, 50, 102, 37, 37, 37, 115, 0}; .global .b8 text[2] = {120};)"),
      "");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), " -3 2.50%x");
}

TEST_F(Execution, EachLaneOfAWarpGetsALockInTurn) {
  EXPECT_EQ(run(R"(again: atom.acquire.gpu.cas.b32 r0, [words], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra again;
                   ld.u32 r1, [words+4]; add.u32 r1, r1, 1; st.u32 [words+4], r1; st.release.gpu.u32 [words], 0;)",
                64, 3),
            "");
  EXPECT_EQ(words[1], 192);
}

constexpr const char* wait_for_last =
    R"(mov.u32 r1, %nctaid.x; sub.u32 r1, r1, 1; setp.eq.u32 p0, block, r1; @p0 st.volatile.u32 [words], 1;
                                         again: ld.volatile.u32 r0, [words]; setp.eq.u32 p0, r0, 0; @p0 bra again;)";

TEST_F(Execution, ABlockMayWaitForALaterOneOnlyIfBothWouldBeResident) {
  machine.card.multiprocessors = 2;
  EXPECT_EQ(run(wait_for_last, 1024, 4), "");
  words[0] = 0;
  EXPECT_THAT(run(wait_for_last, 1024, 5), HasSubstr("only 4 of the grid's 5 blocks can be resident"));
  EXPECT_EQ(status, Status::timeout);
}

TEST_F(Execution, ALaunchMustFitTheCard) {
  machine.card.multiprocessors = 2;
  EXPECT_THAT(run("", {.grid = {5, 1, 1}, .block = {1024, 1, 1}, .is_cooperative = true}),
              HasSubstr("where 4 can be resident"));
  EXPECT_THAT(run("", {.grid = {3, 1, 1}, .cluster = emulator::Triple{2, 1, 1}}), HasSubstr("must divide the grid"));
  EXPECT_THAT(run("mov.u32 r0, tile;", {.shared_bytes = 212 << 10}), HasSubstr("233472 bytes of shared memory"));
  EXPECT_EQ(status, Status::crashed);
}

TEST_F(Execution, ABoundedWaitForAnMbarrierEndsAndAnEndlessOneIsADeadlock) {
  const std::string wait =
      "mbarrier.init.shared.b64 [tile], 1; mov.u32 r0, 0; again: mbarrier.try_wait.parity.shared.b64 p0, [tile], 0; "
      "add.u32 r0, r0, 1;";
  EXPECT_EQ(value(wait + "setp.lt.and.u32 p0, r0, 1000, !p0; @p0 bra again;"), 1000);
  EXPECT_THAT(run(wait + "@!p0 bra again;"), HasSubstr("deadlock: thread 0 in warp 0 of block 0 waits at an mbarrier"));
}

constexpr const char* cluster_sync = "barrier.cluster.arrive; barrier.cluster.wait;";

TEST_F(Execution, ABulkLoadReachesEachBlockOfItsMaskAndAReductionAddsThemUp) {
  std::iota(words, words + 4, 1);
  EXPECT_EQ(run(fmt::format(
                    R"(mbarrier.init.shared.b64 [tile+64], 1; mbarrier.arrive.expect_tx.shared.b64 _, [tile+64], 16; {0}
      setp.eq.u32 p0, block, 1;
      @p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [tile], [words], 16, [tile+64], 7;
      again: mbarrier.try_wait.parity.shared.b64 p0, [tile+64], 0; @!p0 bra again;
      cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [words+16], [tile], 16;
      cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)",
                    cluster_sync),
                {.grid = {3, 1, 1}, .cluster = emulator::Triple{3, 1, 1}}),
            "");
  EXPECT_THAT(std::vector(words + 4, words + 8), ElementsAre(3, 6, 9, 12));
}

TEST_F(Execution, Im2colWalksThePixelsOfATapThroughThePadding) {
  // One image of 2 x 3 pixels of four words, for a window of 3 x 3 that is padded by 1.
  for (uint32_t pixel = 0; pixel < 6; ++pixel) {
    words[64 + (4 * pixel)] = pixel + 1;
  }
  const emulator::TensorMap map{.base = reinterpret_cast<uintptr_t>(words + 64),
                                .stride_bytes = {16, 48, 96},
                                .last_index = {3, 2, 1, 0},
                                .box = {4, 6},
                                .steps = {1, 1, 1, 1},
                                .last_axis = 3,
                                .element = emulator::TensorMap::u32,
                                .is_im2col = 1,
                                .lower_corner = {-1, -1},
                                .upper_corner = {-1, -1}};
  std::memcpy(words + 32, &map, sizeof map);
  EXPECT_THAT(results(R"(setp.eq.u32 p0, tid, 0; @p0 mbarrier.init.shared.b64 [tile+512], 1; bar.sync 0;
      @p0 mbarrier.arrive.expect_tx.shared.b64 _, [tile+512], 96;
      @p0 cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [tile], [words+128, {0, -1, -1, 0}], [tile+512], {2, 0};
      again: mbarrier.try_wait.parity.shared.b64 p0, [tile+512], 0; @!p0 bra again;
      mov.u32 r1, tile; mad.lo.u32 r1, tid, 16, r1; ld.shared.u32 r0, [r1];)",
                      6),
              ElementsAre(0, 0, 0, 2, 3, 0));
}

TEST_F(Execution, StmatrixStoresWhatLdmatrixWouldLoad) {
  const std::vector<uint32_t> transposed =
      results(R"(mad.lo.u32 r1, tid, 0x20002, 0x10000; mov.u32 r2, tile; mad.lo.u32 r3, tid, 16, r2;
      stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [r3], {r1}; bar.warp.sync -1; mad.lo.u32 r3, tid, 4, r2; ld.shared.u32 r0, [r3];)",
              32);
  EXPECT_EQ(transposed[0], 0x00080000);
  EXPECT_EQ(transposed[7], 0x00390031);
}

}  // namespace
}  // namespace tiletune
