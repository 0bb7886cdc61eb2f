#include "reference/rounding.hpp"

#include <gtest/gtest.h>

#include "catalogue/dice.hpp"
#include "kernels/measure/judge.cuh"

namespace tiletune {
namespace {

using reference::encoded;
using reference::rounded;

TEST(Rounding, TiesGoToEvenAndOverflowToInfinity) {
  EXPECT_EQ(rounded(2049, DType::f16), 2048);
  EXPECT_EQ(rounded(2051, DType::f16), 2052);
  EXPECT_EQ(rounded(257, DType::bf16), 256);
  EXPECT_EQ(rounded(259, DType::bf16), 260);
  EXPECT_EQ(rounded(65519, DType::f16), 65504);
  EXPECT_EQ(rounded(-65520, DType::f16), -INFINITY);
  EXPECT_EQ(rounded(65520, DType::tf32), 65536);
  EXPECT_EQ(rounded(0x1.8p-24F, DType::f16), 0x1p-23F);
}

TEST(Rounding, EncodesTheBitsOfTheStandard) {
  EXPECT_EQ(encoded(1, DType::f16), 0x3C00U);
  EXPECT_EQ(encoded(-0x1p-24F, DType::f16), 0x8001U);
  EXPECT_EQ(encoded(65504, DType::f16), 0x7BFFU);
  EXPECT_EQ(encoded(-2, DType::bf16), 0xC000U);
}

TEST(Rounding, TheKernelsAndTheReferenceAgree) {
  const Dice dice(2);
  for (uint64_t draw = 0; draw < 200'000; ++draw) {
    const float value = float_from(static_cast<u32>(dice.at(draw)) & (draw % 2 == 0 ? 0xFFFFFFFF : 0xFFFFF000));
    if (!std::isnan(value)) {
      ASSERT_EQ(narrow<f16>(value).bits, encoded(rounded(value, DType::f16), DType::f16)) << value;
      ASSERT_EQ(narrow<bf16>(value).bits, encoded(rounded(value, DType::bf16), DType::bf16)) << value;
      ASSERT_EQ(widen(narrow<f16>(value)), rounded(value, DType::f16)) << value;
    }
  }
}

TEST(Judge, ComparesByValueAndNeverPassesPoison) {
  using measure::is_right;
  EXPECT_TRUE(is_right(-0.0F, 0.0F, 0, 0));
  EXPECT_TRUE(is_right(NAN, NAN, 0, 0));
  EXPECT_FALSE(is_right(NAN, 1, 1, 16));
  EXPECT_FALSE(is_right(float_from(0xFFFFFFFF), NAN, 0, 0));
  EXPECT_FALSE(is_right(0.0F, 0, measure::gap, 0));
  EXPECT_TRUE(is_right(narrow<bf16>(256), 257, 257, 0));
  EXPECT_FALSE(is_right(narrow<bf16>(258), 257, 257, 0));
  EXPECT_TRUE(is_right(1 + 0x1p-20F, 1, 1, 16));
  EXPECT_FALSE(is_right(1 + 0x1p-19F, 1, 1, 16));
}

}  // namespace
}  // namespace tiletune
