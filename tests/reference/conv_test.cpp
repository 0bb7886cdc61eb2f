#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "catalogue/errors.hpp"
#include "catalogue/problem_lines.hpp"
#include "reference/reference.hpp"

namespace tiletune::reference {
namespace {

/// A problem without its pass, whose window always fits.
std::string draw_line(Dice& dice) {
  Extents input;
  Extents kernel;
  Extents stride;
  Extents dilation;
  Pairs padding;
  for (int64_t axes = dice.between(1, 3); axes > 0; --axes) {
    input.push_back(dice.between(8, 12));
    kernel.push_back(dice.between(1, 3));
    stride.push_back(dice.between(1, 4));
    dilation.push_back(dice.between(1, 2));
    const int64_t before = dice.between(0, 4);
    padding.emplace_back(before, dice.between(-3, 4));
  }
  const int64_t groups = dice.between(1, 3);
  const int64_t inputs = groups * dice.between(1, 5);
  const int64_t outputs = groups * dice.between(1, 5);
  return fmt::format(
      "conv batch=2 input={} kernel={} stride={} dilation={} padding={} groups={} in_channels={} out_channels={}",
      text_of(input), text_of(kernel), text_of(stride), text_of(dilation), text_of(padding), groups, inputs, outputs);
}

/// ⟨result of the problem, the operand in its place⟩, where each operand is small integers that depend on its name
/// alone.
double paired(const std::string& line) {
  const Problem problem = parse_problem_line(line);
  std::vector<Tensor> tensors;
  tensors.reserve(problem.operands.size());
  for (const Operand& operand : problem.operands) {
    Dice dice(operand.name.front());
    Tensor& tensor = tensors.emplace_back(operand.elements());
    std::generate_n(tensor.data(), tensor.size(), [&] { return static_cast<float>(dice.between(-9, 9)); });
  }
  const Tensor partner = std::move(tensors.back());
  tensors.pop_back();
  const std::vector<Expected> result = reference_for(problem).compute(problem, {.name = "exact"}, tensors);
  return std::inner_product(partner.data(), partner.data() + partner.size(), result.front().values.data(), 0.0);
}

TEST(ConvReference, BothGradientsAreAdjointToTheForwardPass) {
  Dice dice(5);
  int informative = 0;
  for (int round = 0; round < 200; ++round) {
    const std::string line = draw_line(dice);
    const double forward = paired(line);
    ASSERT_EQ(paired(line + " pass=dgrad"), forward) << line;
    ASSERT_EQ(paired(line + " pass=wgrad"), forward) << line;
    informative += forward != 0 ? 1 : 0;
  }
  EXPECT_GT(informative, 180);
}

TEST(ConvProblem, ImpossibleShapesNameTheirCause) {
  for (const auto& [fields, message] : std::vector<std::pair<std::string, std::string>>{
           {"kernel=7x3 padding=1", "kernel 7x3 is larger than the padded input 6x6"},
           {"kernel=3x3 dilation=2", "5x5 with its dilation"},
           {"kernel=3x3 groups=4", "groups 4 does not divide in_channels 6"},
           {"kernel=3x3 groups=3", "groups 3 does not divide out_channels 8"},
           {"kernel=3x3 pass=wgrad bias=true", "bias is for pass=fwd"},
           {"kernel=3x3 stride=1x1x1", "stride has 3 values"}}) {
    const std::string line = "conv input=4x4 in_channels=6 out_channels=8 " + fields;
    EXPECT_THAT([&] { parse_problem_line(line); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
  }
}

}  // namespace
}  // namespace tiletune::reference
