#include <fmt/core.h>

#include <cmath>
#include <random>

#include "tests/support/ptx.hpp"
#include "tuner/emulator/instructions/rounding.hpp"

// The values follow from the PTX manual's description of each instruction.
namespace tiletune {
namespace {

using Cases = std::vector<std::pair<const char*, uint64_t>>;

class Arithmetic : public Ptx {
 protected:
  void expect(const Cases& cases) {
    for (const auto& [body, expected] : cases) {
      EXPECT_EQ(value(body), expected) << body;
    }
  }
};

TEST_F(Arithmetic, IntegersWrapSaturateAndCarry) {
  expect({{"add.s32 r0, 0x7FFFFFFF, 1;", 0x80000000},
          {"add.sat.s32 r0, 0x7FFFFFFF, 1;", 0x7FFFFFFF},
          {"sub.sat.s32 r0, -2, 0x7FFFFFFF;", 0x80000000},
          {"add.s16x2 r0, 0x0001FFFF, 0x00010001;", 0x00020000},
          {"mul.hi.s32 r0, -1, 2;", 0xFFFFFFFF},
          {"mul.hi.u32 r0, -1, 2;", 1},
          {"mul.hi.u64 d0, -1, -1;", 0xFFFFFFFFFFFFFFFE},
          {"mul.wide.s16 r0, -3, 1000;", 0xFFFFF448},
          {"mad.wide.u32 d0, -1, 2, 3;", 0x200000001},
          {"mul24.hi.u32 r0, 0xFFFFFFFF, 0x10000;", 0xFFFFFF},
          {"div.s32 r0, -7, 2;", 0xFFFFFFFD},
          {"rem.s32 r0, -7, 2;", 0xFFFFFFFF},
          {"min.u32 r0, -1, 5;", 5},
          {"max.s16x2.relu r0, 0xFFFE0003, 0xFFFF0002;", 3},
          {"sad.s32 r0, -4, 6, 100;", 110},
          {"dp4a.s32.u32 r0, 0xFF010203, 0xFF010101, 10;", 0xFFFFFF11},
          {"dp2a.hi.u32.u32 r0, 0x00020003, 0x05070000, 1;", 32},
          {"add.cc.u32 r1, -1, 1; addc.u32 r0, 4, 5;", 10},
          {"sub.cc.u32 r1, 0, 1; subc.u32 r0, 9, 5;", 3},
          {"mad.lo.cc.u32 r1, -1, 1, 1; madc.hi.u32 r0, -1, 2, 0;", 2},
          {"vabsdiff4.u32.u32.u32.add r0, 0x0A000A00, 0x000A0001, 100;", 131},
          {"vadd2.s32.s32.s32.sat r0, 0x7FFF0001, 0x00010001, 0;", 0x7FFF0002}});
}

TEST_F(Arithmetic, BitsShiftPermuteAndCount) {
  expect({{"shl.b32 r0, 1, 32;", 0},
          {"shr.s32 r0, 0x80000000, 99;", 0xFFFFFFFF},
          {"shr.u16 h0, 0x8000, 15;", 1},
          {"shf.l.wrap.b32 r0, 0x80000000, 1, 33;", 3},
          {"shf.r.clamp.b32 r0, 7, 9, 33;", 9},
          {"bfe.s32 r0, 0xF00, 8, 4;", 0xFFFFFFFF},
          {"bfe.u32 r0, 0xF0000000, 28, 8;", 0xF},
          {"bfi.b32 r0, 0xAB, -1, 4, 8;", 0xFFFFFABF},
          {"bmsk.wrap.b32 r0, 1, 2;", 6},
          {"szext.clamp.s32 r0, 0x80, 8;", 0xFFFFFF80},
          {"prmt.b32 r0, 0x33221180, 0x77665544, 0x8413;", 0xFF441133},
          {"prmt.b32.b4e r0, 0x33221100, 0x77665544, 1;", 0x66770011},
          {"lop3.b32 r0, 0xF0, 0xCC, 0xAA, 0x1A;", 0x1A},
          {"popc.b64 r0, -1;", 64},
          {"clz.b32 r0, 0;", 32},
          {"bfind.s32 r0, -1;", 0xFFFFFFFF},
          {"bfind.shiftamt.u32 r0, 1;", 31},
          {"fns.b32 r0, 0xAAAAAAAA, 2, -1;", 1},
          {"brev.b32 r0, 6;", 0x60000000},
          {"mov.b16 h1, 1; mov.b16 h2, 2; mov.b32 r0, {h1, h2};", 0x20001},
          {"mov.b64 {_, r0}, 0x500000007;", 5}});
}

TEST_F(Arithmetic, FloatsRoundInEachMode) {
  expect({{"add.rn.f32 r0, 1.0, 0f33800000;", 0x3F800000},
          {"add.rp.f32 r0, 1.0, 0f00000001;", 0x3F800001},
          {"add.rz.f32 r0, 1.0, 0f80000001;", 0x3F7FFFFF},
          {"add.rm.f32 r0, 1.0, -1.0;", 0x80000000},
          {"mul.rz.f32 r0, 0f7F7FFFFF, 2.0;", 0x7F7FFFFF},
          {"mul.ftz.f32 r0, 0f80800000, 0.5;", 0x80000000},
          {"add.sat.f32 r0, 0f7FC00000, 1.0;", 0},
          {"sub.f32 r0, 0f7F800000, 0f7F800000;", 0x7FFFFFFF},
          {"fma.rn.f32 r0, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
          {"div.rm.f32 r0, 1.0, 3.0;", 0x3EAAAAAA},
          {"div.rp.f64 d0, 1.0, 3.0;", 0x3FD5555555555556},
          {"div.approx.f32 r0, 1.0, 0f7F000000;", 0},
          {"sqrt.rp.f32 r0, 2.0;", 0x3FB504F4},
          {"ex2.approx.f32 r0, 0fFF800000;", 0},
          {"min.f32 r0, 0f7FC00000, 2.0;", 0x40000000},
          {"min.NaN.f32 r0, 0f7FC00000, 2.0;", 0x7FFFFFFF},
          {"max.f32 r0, 0f80000000, 0f00000000;", 0},
          {"max.xorsign.abs.f32 r0, -3.0, 2.0;", 0xC0400000},
          {"mov.b32 r1, 0x3C007BFF; add.f16x2 r0, r1, r1;", 0x40007C00},
          {"mov.b16 h1, 0xBF80; fma.rn.relu.bf16 h0, h1, 0x3F80, h1;", 0},
          {"setp.ltu.f32 p0, 0f7FC00000, 1.0; selp.b32 r0, 4, 5, p0;", 4},
          {"setp.ne.f32 p0|p1, 0f7FC00000, 1.0; selp.b32 r0, 4, 5, p1;", 4},
          {"set.lt.f32.s32 r0, -1, 0;", 0x3F800000},
          {"testp.subnormal.f32 p0, 0f00000001; selp.b32 r0, 1, 0, p0;", 1}});
}

TEST_F(Arithmetic, ConversionsRoundClampAndPack) {
  expect({{"cvt.rni.s32.f32 r0, 2.5;", 2},
          {"cvt.rmi.s32.f32 r0, -0.5;", 0xFFFFFFFF},
          {"cvt.rzi.u32.f32 r0, -3.0;", 0},
          {"cvt.rzi.s32.f32 r0, 0f7F800000;", 0x7FFFFFFF},
          {"cvt.rzi.s32.f32 r0, 0f7FC00000;", 0},
          {"cvt.rz.f32.u64 r0, -1;", 0x5F7FFFFF},
          {"cvt.sat.u8.s32 r0, 300;", 255},
          {"mov.b32 r1, 0x180; cvt.s32.s8 r0, r1;", 0xFFFFFF80},
          {"cvt.rn.f16.f32 h0, 65520.0;", 0x7C00},
          {"cvt.rz.f16.f32 h0, 65520.0;", 0x7BFF},
          {"cvt.rn.f16.f32 h0, 0f33000001;", 1},
          {"cvt.rn.bf16.f32 h0, 0f3F818000;", 0x3F82},
          {"cvt.rn.relu.f16x2.f32 r0, 1.0, -1.0;", 0x3C000000},
          {"cvt.rna.tf32.f32 r0, 0f3F801000;", 0x3F802000},
          {"cvt.rn.satfinite.e4m3x2.f32 h0, 1000.0, 0f7FC00000;", 0x7E7F},
          {"cvt.rn.satfinite.e5m2x2.f32 h0, 0fFF800000, 1.0;", 0xFB3C},
          {"mov.b16 h1, 0x017E; cvt.rn.f16x2.e4m3x2 r0, h1;", 0x18005F00},
          {"cvt.pack.sat.s8.s32.b32 r0, 200, -200, 0x1234;", 0x12347F80}});
}

TEST(Rounding, AgreesWithTheProcessorsOwnOnAnyDouble) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 100'000; ++i) {
    const double value = std::ldexp(static_cast<double>(static_cast<int64_t>(random()) >> (random() % 50)),
                                    static_cast<int>(random() % 340) - 230);
    const auto nearest = static_cast<float>(value);
    const auto rounded = [&](emulator::Rounding mode) {
      return emulator::value_of(emulator::round_to(ptx::format::f32, value, mode), ptx::format::f32);
    };
    ASSERT_EQ(rounded(emulator::Rounding::nearest_even), nearest) << value;
    ASSERT_EQ(rounded(emulator::Rounding::down), nearest > value ? std::nextafter(nearest, -INFINITY) : nearest)
        << value;
    ASSERT_EQ(rounded(emulator::Rounding::up), nearest < value ? std::nextafter(nearest, INFINITY) : nearest) << value;
  }
}

class TensorCores : public Ptx {
 protected:
  /// c plus `terms`, each the product of an f16 and 2^-12, by one mma of depth 16.
  float dot(int architecture, float c, const std::vector<double>& terms) {
    machine.card = emulator::card_for(architecture);
    std::array<uint16_t, 16> row{};
    std::ranges::transform(terms, row.begin(),
                           [](double term) { return emulator::round_to(ptx::format::f16, term * 0x1p12); });
    std::memcpy(words, row.data(), sizeof row);
    EXPECT_EQ(
        run(fmt::format(
                R"(and.b32 r9, tid, 3; mad.wide.u32 d1, r9, 4, words; ld.global.b32 r4, [d1]; ld.global.b32 r5, [d1+16];
        mov.b32 r6, 0x0C000C00; mov.b32 r7, {};
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{r0, r1, r2, r3}}, {{r4, r4, r5, r5}}, {{r6, r6}}, {{r7, r7, r7, r7}};
        st.global.b32 [words+64], r0;)",
                std::bit_cast<uint32_t>(c)),
            32),
        "");
    return std::bit_cast<float>(words[16]);
  }
};

TEST_F(TensorCores, KeepOneExtraBitOnAmpereAndTwoOnHopperAndCutTowardZero) {
  for (const int architecture : {80, 89, 90}) {
    EXPECT_EQ(dot(architecture, 1, {0x1p-24, 0x1p-24}), 1 + 0x1p-23F);
    EXPECT_EQ(dot(architecture, 1, {0x1p-24, 0x1p-25}), 1);
    EXPECT_EQ(dot(architecture, -1, {-0x1p-24, -0x1p-25}), -1);
    EXPECT_EQ(dot(architecture, 1, std::vector(4, 0x1p-25)), architecture == 90 ? 1 + 0x1p-23F : 1);
    EXPECT_EQ(dot(architecture, 1, std::vector(8, 0x1p-26)), 1);
  }
}

TEST_F(TensorCores, AddInBlocksOfEightOnAmpereAndSixteenOnHopper) {
  const std::vector<double> apart{0x1p-24, 0, 0, 0, 0, 0, 0, 0, 0x1p-24};
  EXPECT_EQ(dot(80, 1, apart), 1);
  EXPECT_EQ(dot(90, 1, apart), 1 + 0x1p-23F);
  EXPECT_TRUE(std::isnan(dot(90, -INFINITY, {INFINITY})));
  EXPECT_EQ(dot(90, 0x1p-140F, {}), 0x1p-140F);
}

}  // namespace
}  // namespace tiletune
