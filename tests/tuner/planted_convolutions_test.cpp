#include "tests/support/planted.hpp"

namespace tiletune {
namespace {

TEST_F(Planted, TheCorrectConvolutionPasses) {
  const Outcome outcome = gate("direct_conv");
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_GE(outcome.candidates("passed").size(), 5);
}

TEST_F(Cli, APresetIsChosenByItsName) {
  const Outcome outcome = tiletune({"check", "conv input=9x9 in_channels=5 out_channels=7 kernel=3x3", "--device",
                                    "emulator", "--strategy", "conv.unit", "--tiling", "tall", "--format", "json"});
  ASSERT_EQ(outcome.candidates("passed").size(), 1) << outcome.out;
  EXPECT_THAT(outcome.candidates("passed").at(0)["tiling"], HasSubstr("tall"));
}

std::vector<PlantedFault> convolution_faults() {
  return {
      {"TheWindowIsFlipped", "direct_conv", "* 9 + tap", "* 9 + 8 - tap", "wrong", "elements of y are wrong"},
      {"ThePaddingWrapsIntoTheNextRow", "direct_conv", "column < width", "(column < width || row + 1 < height)",
       "wrong", "elements of y are wrong"},
      {"ThePaddingAboveIsRead", "direct_conv", "row >= 0 && ", "", "crashed", "direct_conv.cu"},
  };
}

INSTANTIATE_TEST_SUITE_P(Convolutions, PlantedFaults, testing::ValuesIn(convolution_faults()), name_of_fault);

}  // namespace
}  // namespace tiletune
