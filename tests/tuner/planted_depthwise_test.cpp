#include <vector>

#include "tests/support/planted.hpp"

namespace tiletune {
namespace {

TEST_F(Planted, TheCorrectDepthwiseConvolutionPasses) {
  const Outcome outcome = gate("depthwise");
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_GE(outcome.candidates("passed").size(), 4);
}

std::vector<PlantedFault> depthwise_faults() {
  return {
      {"AllChannelsShareOneFilter", "depthwise", "w[tap * channels + channel]", "w[tap * channels]", "wrong",
       "elements of y are wrong"},
      {"ThePaddingIsScaledByTheStride", "depthwise", "tap % 3 - padding", "tap % 3 - padding * stride", "wrong",
       "elements of y are wrong"},
  };
}

INSTANTIATE_TEST_SUITE_P(Depthwise, PlantedFaults, testing::ValuesIn(depthwise_faults()), name_of_fault);

}  // namespace
}  // namespace tiletune
