#include <fmt/core.h>

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "app/formats/npy.hpp"
#include "catalogue/problem_lines.hpp"
#include "tests/support/cli.hpp"

namespace tiletune {
namespace {

using testing::ElementsAreArray;
using Values = std::vector<float>;
/// An element from its index in logical order.
using Formula = std::function<float(int64_t)>;

class ConvValues : public Cli {
 protected:
  /// The output of one strategy, for two factors in the order of the problem's operands.
  Values evaluate(const Problem& problem, const std::string& device, const std::string& strategy,
                  const std::vector<Formula>& factors) {
    Words arguments{"eval", problem.line, "--device", device, "--strategy", strategy};
    auto factor = factors.begin();
    for (const Operand& operand : problem.operands) {
      if (!operand.written) {
        write(operand.name + ".npy", as_npy(reference::generate(operand.elements(), std::cref(*factor++)), operand));
      }
      arguments.emplace_back(operand.written ? "--out" : "--in");
      arguments.push_back(operand.name + "=" + operand.name + ".npy");
    }
    const Outcome outcome = tiletune(arguments);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    const Operand& output = problem.operands.back();
    const reference::Tensor values = read_npy(path(output.name + ".npy"), output);
    std::filesystem::remove(path(output.name + ".npy"));
    return {values.data(), values.data() + values.size()};
  }
};

/// A square depthwise layer whose x counts -1 to 5 and whose hwio weights count -1 to 3, over and over.
struct Ramps {
  int batch;
  int input;
  int channels;
  int kernel;
  int stride;
  int padding;
  Values first_pixel;

  static float x(int64_t index) { return static_cast<float>((index % 7) - 1); }
  [[nodiscard]] float w(int64_t channel, int64_t tap) const {
    return static_cast<float>((((tap * channels) + channel) % 5) - 1);
  }

  [[nodiscard]] Values y() const {
    const int output = ((input + (2 * padding) - kernel) / stride) + 1;
    Values sums(static_cast<size_t>(batch) * output * output * channels);
    for (int index = 0; index < std::ssize(sums); ++index) {
      const int pixel = index / channels;
      for (int tap = 0; tap < kernel * kernel; ++tap) {
        const int row = (pixel / output % output * stride) + (tap / kernel) - padding;
        const int column = (pixel % output * stride) + (tap % kernel) - padding;
        if (row >= 0 && row < input && column >= 0 && column < input) {
          const int source = (((pixel / output / output * input) + row) * input) + column;
          sums[index] += x((source * channels) + (index % channels)) * w(index % channels, tap);
        }
      }
    }
    return sums;
  }
};

TEST_F(ConvValues, AnEncodersDepthwiseLayersAreExactWithHwioWeights) {
  for (const Ramps& layer : {
           Ramps{1, 6, 8, 3, 1, 0, {20, 20, 11, 26, 29, 30, 11, 4}},
           Ramps{1, 7, 4, 3, 2, 0, {12, 17, 15, 3}},
           Ramps{1, 6, 4, 5, 1, 0, {45, 51, 48, 50}},
           Ramps{2, 4, 8, 3, 1, 1, {11, -1, 15, 1, 14, 5, 9, 3}},
           Ramps{2, 5, 4, 3, 2, 1, {9, 3, 19, -1}},
       }) {
    const Problem problem = parse_problem_line(fmt::format(
        "conv batch={0} input={1}x{1} in_channels={2} out_channels={2} groups={2} kernel={3}x{3} stride={4} "
        "padding={5} weight_layout=hwio",
        layer.batch, layer.input, layer.channels, layer.kernel, layer.stride, layer.padding));
    const int taps = layer.kernel * layer.kernel;
    const Values expected = layer.y();
    ASSERT_THAT(Values(expected.begin(), expected.begin() + layer.channels), ElementsAreArray(layer.first_pixel));
    for (const auto& [device, strategy] :
         {std::pair{"cpu", "conv.unit"}, {"cpu", "depthwise.patch"}, {"emulator", "depthwise.slide"}}) {
      EXPECT_EQ(evaluate(problem, device, strategy, {Ramps::x, [&](int64_t i) { return layer.w(i / taps, i % taps); }}),
                expected)
          << strategy << " on " << problem.line;
    }
  }
}

float one(int64_t /*index*/) { return 1; }

Formula ones_but_infinity_at(int64_t place) {
  return [place](int64_t index) { return index == place ? INFINITY : 1; };
}

TEST_F(ConvValues, AnInfinityStaysInItsOwnGroup) {
  // Channel 5 of the middle pixel is in group 1, and under every window of a 3x3 image.
  Values expected;
  for (const int taps : {4, 6, 4, 6, 9, 6, 4, 6, 4}) {
    for (int channel = 0; channel < 16; ++channel) {
      expected.push_back(channel / 4 == 1 ? INFINITY : 4.0F * taps);
    }
  }
  for (const std::string fields : {"dtype=f16", "dtype=f32 pass=dgrad"}) {
    const Problem problem =
        parse_problem_line("conv input=3x3 in_channels=16 out_channels=16 groups=4 kernel=3x3 padding=1 " + fields);
    for (const auto& [device, strategy] : {std::pair{"emulator", "conv.patch"}, {"cpu", "conv.planar"}}) {
      EXPECT_EQ(evaluate(problem, device, strategy, {ones_but_infinity_at((4 * 16) + 5), one}), expected)
          << strategy << " with " << fields;
    }
  }
}

TEST_F(ConvValues, AnInfinityReachesOnlyTheWindowsOverItInABandedProduct) {
  const Problem problem =
      parse_problem_line("conv dtype=f16 input=1x20 in_channels=2 out_channels=2 groups=2 kernel=1x7");
  // Channel 1 of pixel 9 is under the windows that start at 3 to 9.
  Values expected(28, 7);
  for (int pixel = 3; pixel <= 9; ++pixel) {
    expected[(2 * pixel) + 1] = INFINITY;
  }
  EXPECT_EQ(evaluate(problem, "emulator", "depthwise.banded", {ones_but_infinity_at((2 * 9) + 1), one}), expected);
}

TEST_F(ConvValues, FewPixelsAndManyChannelsAreSplitAlongTheDepth) {
  write(
      "c.txt",
      "conv dtype=f16 input=5x7 kernel=3x3 padding=1 in_channels=168 out_channels=42 groups=2 bias=true\n"
      "conv pass=dgrad dtype=tf32 input=7x5 kernel=3x3 stride=2 in_channels=19 out_channels=70 layout=channels_first");
  const Outcome outcome =
      tiletune({"check", "c.txt", "--device", "emulator", "--strategy", "conv.mma", "--strategy", "conv.staged",
                "--tiling", "rows=64,columns=64,stages=4,split_waves=4", "--format", "json"});
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_GE(outcome.candidates("passed").size(), 4);
}

}  // namespace
}  // namespace tiletune
