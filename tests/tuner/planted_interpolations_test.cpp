#include "app/formats/npy.hpp"
#include "tests/support/planted.hpp"

namespace tiletune {
namespace {

TEST_F(Planted, TheCorrectInterpolationsPass) {
  for (const char* kernel : {"bilinear", "nearest"}) {
    const Outcome outcome = gate(kernel);
    EXPECT_EQ(outcome.code, 0) << outcome.out;
    EXPECT_GE(outcome.candidates("passed").size(), 5);
  }
}

TEST_F(Cli, EvalEnlargesARampWithTheReferenceAStrategyOrAUsersKernel) {
  write("x.npy", as_npy(reference::generate(2, [](int64_t index) { return 4.0F * index; }), {.shape = {1, 1, 2, 1}}));
  for (Words words : {Words{}, Words{"--strategy", "interpolate.sliding"},
                      Words{"--kernel", source_path("tests/kernels/sources/bilinear.json")}}) {
    std::filesystem::remove(path("y.npy"));
    words.insert(words.begin(), {"eval", "interpolate mode=bilinear input=1x2 output=1x4 channels=1", "--in", "x=x.npy",
                                 "--out", "y=y.npy"});
    ASSERT_EQ(tiletune(words).code, 0);
    const reference::Tensor y = read_npy(path("y.npy"), {.shape = {1, 1, 4, 1}});
    EXPECT_THAT(std::vector(y.data(), y.data() + y.size()), testing::ElementsAre(0, 1, 3, 4));
  }
}

std::vector<PlantedFault> interpolation_faults() {
  return {
      {"SamplesAtCornersAndNotCentres", "bilinear", "(2 * output + 1) * inputs - outputs", "2 * output * inputs",
       "wrong", "elements of y are wrong"},
      {"TheLastTapIsNotClamped", "bilinear", "min(low + 1, inputs - 1)", "low + 1", "crashed", "bilinear.cu"},
      {"WeightsHaveSixteenBits", "bilinear", "float(position % (2 * outputs)) / float(2 * outputs)",
       "float(position % (2 * outputs) * 65536 / (2 * outputs)) / 65536", "wrong", "elements of y are wrong"},
      {"NearestScalesInFloatingPoint", "nearest", "output * inputs / outputs",
       "min(int(output * (float(inputs) / outputs)), inputs - 1)", "wrong", "elements of y are wrong"},
  };
}

INSTANTIATE_TEST_SUITE_P(Interpolations, PlantedFaults, testing::ValuesIn(interpolation_faults()), name_of_fault);

}  // namespace
}  // namespace tiletune
