#include <fmt/core.h>

#include "tests/support/ptx.hpp"

namespace tiletune {
namespace {

using testing::HasSubstr;
using Sanitizer = Ptx;

/// Threads or blocks 0, 1 and so on each run their own part, and the rest none.
std::string parts(const char* index, const std::vector<std::string>& bodies, int step = 1) {
  std::string text;
  for (size_t i = 0; i < bodies.size(); ++i) {
    text += fmt::format("{{ setp.ne.u32 p7, {}, {}; @p7 bra skip; {} skip: }}", index, i * step, bodies[i]);
  }
  return text;
}

std::string by_warp(const std::vector<std::string>& bodies) { return parts("tid", bodies, 32); }

constexpr const char* own_word = "mov.u32 r8, tile; mad.lo.u32 r8, tid, 4, r8;";
constexpr const char* race = "race on";

TEST_F(Sanitizer, LanesThatRunTogetherAreNotOrdered) {
  const std::string exchange =
      fmt::format("{} st.shared.u32 [r8], tid; {{}} xor.b32 r8, r8, 4; ld.shared.u32 r0, [r8];", own_word);
  EXPECT_THAT(run(fmt::format(fmt::runtime(exchange), ""), 32), HasSubstr("which thread 1 in warp 0 of block 0 wrote"));
  EXPECT_THAT(run(fmt::format(fmt::runtime(exchange), "shfl.sync.bfly.b32 r0, tid, 1, 31, -1;"), 32), HasSubstr(race));
  EXPECT_EQ(run(fmt::format(fmt::runtime(exchange), "bar.warp.sync -1;"), 32), "");
}

TEST_F(Sanitizer, AWriteRacesWithAnyOfManyEarlierReads) {
  // Eight warps read, and the last writes after a barrier with all but one of them.
  for (int absent = 0; absent < 8; ++absent) {
    const std::string finding =
        run(fmt::format(R"(ld.global.u32 r0, [words]; shr.u32 r1, tid, 5; setp.eq.u32 p0, r1, {}; @p0 exit;
        bar.sync 1, {}; setp.eq.u32 p0, tid, 255; @p0 st.global.u32 [words], 1;)",
                        absent == 7 ? 8 : absent, absent == 7 ? 256 : 224),
            256);
    EXPECT_THAT(finding, absent == 7 ? testing::Matcher<std::string>("")
                                     : HasSubstr(fmt::format("in warp {} of block 0 read", absent)));
  }
}

TEST_F(Sanitizer, UnorderedWritesOfTheSameBytesAreNoRace) {
  EXPECT_EQ(run("st.shared.u32 [tile], 5; ld.shared.u32 r0, [tile]; st.global.u32 [words], r0;", 96, 2), "");
  EXPECT_THAT(run("st.shared.u32 [tile], tid;", 2), HasSubstr(race));
  EXPECT_THAT(run(by_warp({"st.shared.u32 [tile], 5;", "st.shared.u32 [tile], 5;", "ld.shared.u32 r0, [tile];"}), 96),
              HasSubstr(race));
  // The second write is not after the read that the first one follows.
  EXPECT_THAT(
      run(by_warp({"ld.global.u32 r0, [words+4]; st.global.u32 [words+4], 5;", "st.global.u32 [words+4], 5;"}), 64),
      HasSubstr(race));
}

TEST_F(Sanitizer, AReadOfUnwrittenMemoryCountsOnlyOnceItsValueMatters) {
  const auto after_read = [&](const std::string& use) {
    return run("st.shared.u16 [tile], 3; ld.shared.u32 r0, [tile]; " + use);
  };
  for (const char* harmless :
       {"", "mov.b32 {h0, h1}, r0; st.global.u16 [words], h0;", "and.b32 r0, r0, 0xFFFF; st.global.u32 [words], r0;",
        "prmt.b32 r0, r0, 0, 0x1010; st.global.u32 [words], r0;",
        "setp.eq.u32 p0, tid, 9; selp.b32 r0, r0, 1, p0; st.global.u32 [words], r0;",
        "setp.eq.u32 p0, tid, 9; setp.eq.u32 p1, r0, 9; and.pred p0, p0, p1; @p0 trap;", "st.shared.u32 [tile+4], r0;",
        "add.f16x2 r0, r0, r0; cvt.u16.u32 h0, r0; st.global.u16 [words], h0;"}) {
    EXPECT_EQ(after_read(harmless), "") << harmless;
  }
  const std::string read = "reads the shared array tile at byte offset 2, which nothing has written";
  EXPECT_THAT(after_read("mul.lo.u32 r0, r0, 0; st.global.u32 [words], r0;"),
              testing::AllOf(HasSubstr(read), HasSubstr("a global store")));
  EXPECT_THAT(after_read("setp.eq.u32 p0, r0, 9; @p0 bra end; end:"), HasSubstr("reaches a branch"));
  EXPECT_THAT(after_read("ld.shared.u32 r0, [r0];"), HasSubstr("reaches an address"));
  EXPECT_THAT(after_read("st.shared.u32 [tile+4], r0; ld.shared.u32 r1, [tile+4]; shfl.sync.idx.b32 r2, r1, 0, 31, 1; "
                         "red.global.add.u32 [words], r2;"),
              HasSubstr(read));
  EXPECT_THAT(run("red.global.add.u32 [fresh], 1;"), HasSubstr("reads fresh at byte offset 0"));
  EXPECT_THAT(run("shfl.sync.down.b32 r0, tid, 1, 31, 1; st.global.u32 [words], r0;"), HasSubstr("takes no part"));
}

TEST_F(Sanitizer, AProductSpreadsAMarkOnlyAlongItsRow) {
  const std::string product = R"(ld.global.u32 r5, [fresh]; mov.b32 r4, 0;
      mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {r0, r1, r2, r3}, {r4, r5}, {r4}, {r4, r4, r4, r4};)";
  EXPECT_EQ(run(product + "st.global.u32 [words], r1;", 32), "");
  EXPECT_THAT(run(product + "st.global.u32 [words], r2;", 32), HasSubstr("uninitialised read"));
}

TEST_F(Sanitizer, ExitedThreadsCountAsArrivedButTwoSyncthreadsDoNotMeet) {
  EXPECT_EQ(
      run(fmt::format(
              "{} st.shared.u32 [r8], tid; setp.ge.u32 p0, tid, 40; @p0 exit; bar.sync 0; ld.shared.u32 r0, [r8+200];",
              own_word),
          96),
      "");
  const std::string apart =
      "setp.lt.u32 p0, tid, 32; @p0 bra other; .loc 1 5 1\n bar.sync 0; exit; other: .loc 1 {} 1\n bar.sync 0;";
  const emulator::LaunchConfig two_warps{.block = {64, 1, 1}};
  EXPECT_THAT(run(fmt::format(fmt::runtime(apart), 6), two_warps, R"(.file 1 "k.cu")"),
              HasSubstr("divergent barrier: at k.cu:5"));
  EXPECT_EQ(run(fmt::format(fmt::runtime(apart), 5), two_warps, R"(.file 1 "k.cu")"), "");
  EXPECT_THAT(run("setp.lt.u32 p0, tid, 16; @p0 exit; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [tile];", 32),
              HasSubstr("divergent instruction"));
}

/// Block 0 writes a word and raises a flag, for which block 1 waits before it reads the word.
class Publishing : public Ptx {
 protected:
  std::string pass(const std::string& raise, const std::string& poll, const std::string& then = "",
                   const std::string& read = "ld.global") {
    words[0] = 0;
    return run(parts("block", {"st.global.u32 [words+4], 7; " + raise,
                               fmt::format("again: {} setp.eq.u32 p0, r0, 0; @p0 bra again; {} {}.u32 r1, [words+4];",
                                           poll, then, read)}),
               1, 2);
  }
};

TEST_F(Publishing, NeedsAReleaseAndAnAcquireWhoseScopesReachEachOther) {
  const std::string acquire = "ld.acquire.gpu.u32 r0, [words];";
  const std::string release = "st.release.gpu.u32 [words], 1;";
  EXPECT_EQ(pass(release, acquire), "");
  EXPECT_EQ(pass("membar.gl; st.volatile.u32 [words], 1;", "ld.volatile.u32 r0, [words];"), "");
  EXPECT_EQ(pass("fence.acq_rel.gpu; red.add.u32 [words], 1;", "atom.add.u32 r0, [words], 0;"), "");
  EXPECT_EQ(pass(release, "ld.relaxed.gpu.u32 r0, [words];", "fence.acq_rel.gpu;"), "");
  EXPECT_THAT(pass(release, "ld.relaxed.gpu.u32 r0, [words];"), HasSubstr("words at byte offset 4"));
  EXPECT_THAT(pass(release, "ld.relaxed.gpu.u32 r0, [words];", "fence.acq_rel.cta;"),
              HasSubstr("words at byte offset 4"));
  EXPECT_THAT(pass("st.relaxed.gpu.u32 [words], 1;", acquire), HasSubstr("words at byte offset 4"));
  EXPECT_THAT(pass("membar.cta; st.volatile.u32 [words], 1;", acquire), HasSubstr("words at byte offset 4"));
  EXPECT_THAT(pass("st.release.cta.u32 [words], 1;", acquire), HasSubstr("words at byte offset 0"));
  EXPECT_THAT(pass(release + "st.relaxed.gpu.u32 [words], 2;", acquire), HasSubstr("words at byte offset 4"));
  EXPECT_THAT(pass(release, acquire, "", "ld.global.nc"), HasSubstr("stale read"));
}

TEST_F(Publishing, PassesFromFlagToFlag) {
  EXPECT_EQ(
      run(R"(mad.wide.u32 d0, block, 4, words; setp.eq.u32 p0, block, 0; @p0 st.global.u32 [fresh], 7; @p0 bra next;
      again: ld.acquire.gpu.u32 r0, [d0-4]; setp.eq.u32 p0, r0, 0; @p0 bra again;
      next: ld.global.u32 r1, [fresh]; st.release.gpu.u32 [d0], r1;)",
          1, 200),
      "");
  EXPECT_EQ(words[199], 7);
}

TEST_F(Sanitizer, WhoeverDrawsTheLastTicketMayResetTheCounter) {
  const auto reset_if = [&](const std::string& condition) {
    return run("atom.add.u32 r0, [words], 1; " + condition + " @p0 st.global.u32 [words], 0;", 1, 4);
  };
  EXPECT_EQ(reset_if("setp.eq.u32 p0, r0, 3;"), "");
  EXPECT_THAT(reset_if("setp.eq.u32 p0, r0, 2;"), HasSubstr(race));
  EXPECT_THAT(reset_if("setp.eq.u32 p0, block, 3;"), HasSubstr(race));
}

TEST_F(Sanitizer, AtomicsOfTooNarrowAScopeRace) {
  EXPECT_EQ(run("red.cta.add.u32 [words], 1;", 64, 1), "");
  EXPECT_THAT(run("red.cta.add.u32 [words], 1;", 1, 2), HasSubstr("race on global memory"));
}

TEST_F(Sanitizer, VolatileSharedMemoryRacesUnlessItIsAFlag) {
  const auto between_warps = [&](const std::string& writer, const std::string& reader) {
    return run("st.shared.u32 [tile], 0; bar.sync 0;" + by_warp({writer, reader}), 64);
  };
  const std::string raise = "st.volatile.shared.u32 [tile], 1;";
  const std::string look = "ld.volatile.shared.u32 r0, [tile];";
  const std::string poll = "again: " + look + "setp.eq.u32 p0, r0, 0; @p0 bra again;";
  const std::string write = "st.shared.u32 [tile+4], 7;";
  const std::string read = "ld.shared.u32 r1, [tile+4];";
  EXPECT_THAT(between_warps(raise, look), HasSubstr(race));
  EXPECT_THAT(between_warps(
                  raise, "mov.u32 r1, 0; again: " + look + "add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 4; @p0 bra again;"),
              HasSubstr(race));
  EXPECT_EQ(between_warps("membar.cta;" + raise, look), "");
  EXPECT_EQ(between_warps(raise, poll), "");
  EXPECT_EQ(between_warps(write + "membar.cta;" + raise, poll + read), "");
  EXPECT_THAT(between_warps(write + raise, poll + read), HasSubstr("tile at byte offset 4"));
}

TEST_F(Sanitizer, ABlocksSharedMemoryLastsOnlyFromAClusterBarrierToItsExit) {
  const std::string sync = "barrier.cluster.arrive; barrier.cluster.wait;";
  for (const int visitor : {0, 1}) {
    const auto visit = [&](const std::string& before, const std::string& after) {
      return run(fmt::format("{} mov.u32 r0, tile; mapa.shared::cluster.u32 r0, r0, {}; setp.eq.u32 p0, block, {}; @p0 "
                             "st.shared::cluster.u32 [r0], 1; {}",
                             before, 1 - visitor, visitor, after),
                 {.grid = {2, 1, 1}, .cluster = emulator::Triple{2, 1, 1}});
    };
    EXPECT_EQ(visit(sync, sync), "");
    EXPECT_THAT(visit(sync, ""), HasSubstr("early exit"));
    EXPECT_THAT(visit(sync, "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"), HasSubstr("early exit"));
    EXPECT_THAT(visit("", sync), HasSubstr("early "));
  }
}

TEST_F(Sanitizer, ARelaxedClusterBarrierPassesOnOnlyFencedMbarriers) {
  const auto arrive_at_other = [&](const char* fence, const char* more) {
    return run(
        fmt::format(
            R"(mbarrier.init.shared.b64 [tile], 1; st.shared.u32 [tile+8], 1; {} barrier.cluster.arrive.relaxed; barrier.cluster.wait;
        mov.u32 r0, tile; xor.b32 r1, block, 1; mapa.shared::cluster.u32 r0, r0, r1; mbarrier.arrive.shared::cluster.b64 _, [r0]; {}
        barrier.cluster.arrive; barrier.cluster.wait;)",
            fence, more),
        {.grid = {2, 1, 1}, .cluster = emulator::Triple{2, 1, 1}});
  };
  EXPECT_EQ(arrive_at_other("fence.mbarrier_init.release.cluster;", ""), "");
  EXPECT_THAT(arrive_at_other("", ""), HasSubstr("tile at byte offset 0"));
  EXPECT_THAT(arrive_at_other("fence.mbarrier_init.release.cluster;", "ld.shared::cluster.u32 r2, [r0+8];"),
              HasSubstr("tile at byte offset 8"));
}

TEST_F(Sanitizer, ADependentLaunchIsUnorderedUntilItWaits) {
  const auto after_a_write = [&](const std::string& body, bool is_dependent) {
    EXPECT_EQ(run("griddepcontrol.launch_dependents; st.global.u32 [words], 1;"), "");
    return run(body + "ld.global.u32 r0, [words];", {.is_dependent = is_dependent});
  };
  EXPECT_EQ(after_a_write("", false), "");
  EXPECT_EQ(after_a_write("griddepcontrol.wait;", true), "");
  EXPECT_THAT(after_a_write("", true), HasSubstr("with no griddepcontrol.wait between them"));
}

TEST_F(Sanitizer, OneThreadsWaitRetiresItsWholeWarpgroupsReads) {
  const auto product = [&](const char* fence, const char* wait) {
    return run(fmt::format(R"(mov.u32 r8, tile; mad.lo.u32 r9, tid, 16, r8; st.shared.v4.u32 [r9], {{0, 0, 0, 0}}; {}
        shr.u32 r8, r8, 4; cvt.u64.u32 d0, r8; or.b64 d0, d0, 0x1000080000; wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{r0, r1, r2, r3}}, d0, d0, 0, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;
        mov.b32 r4, r0; {} setp.eq.u32 p0, tid, 0; @p0 st.shared.u32 [tile+2000], 1;)",
                           fence, wait),
               128);
  };
  const char* wait = "wgmma.wait_group.sync.aligned 0; st.global.u32 [words], r4;";
  EXPECT_EQ(product("fence.proxy.async; bar.sync 0;", wait), "");
  EXPECT_EQ(product("bar.sync 0; fence.proxy.async;", wait), "");
  EXPECT_THAT(product("fence.proxy.async.global; bar.sync 0;", wait), HasSubstr("missing proxy fence"));
  EXPECT_THAT(product("fence.proxy.async; bar.sync 0;", "wgmma.wait_group.sync.aligned 1;"),
              HasSubstr("which a wgmma of warps 0 to 3"));
  EXPECT_THAT(product("fence.proxy.async; bar.sync 0;", "st.global.u32 [words], r4;"),
              HasSubstr("reads the accumulators"));
}

TEST_F(Sanitizer, ABulkStoreOwnsEachSideUntilTheWaitForIt) {
  const auto after_store = [&](const std::string& rest) {
    return run(R"(st.shared.v4.u32 [tile], {1, 2, 3, 4}; fence.proxy.async;
                  cp.async.bulk.global.shared::cta.bulk_group [words], [tile], 16; cp.async.bulk.commit_group;)" +
               rest);
  };
  EXPECT_EQ(after_store("cp.async.bulk.wait_group.read 0; st.shared.u32 [tile], 0;"), "");
  EXPECT_EQ(after_store("cp.async.bulk.wait_group 0; ld.global.u32 r0, [words];"), "");
  EXPECT_THAT(after_store("cp.async.bulk.wait_group.read 0; ld.global.u32 r0, [words];"),
              HasSubstr("which a bulk store of thread 0"));
  EXPECT_THAT(after_store(""), HasSubstr("exits without waiting"));
}

}  // namespace
}  // namespace tiletune
