#include "catalogue/interpolate.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "catalogue/problem_lines.hpp"
#include "reference/reference.hpp"
#include "tests/support/onnx.hpp"

namespace tiletune::reference {
namespace {

/// The operand that a pass reads, at random, and the one that it writes.
std::pair<Tensor, Tensor> resampled(const std::string& line, uint64_t seed) {
  const Problem problem = parse_problem_line(line);
  const Reference& rules = reference_for(problem);
  std::vector<Tensor> inputs = rules.inputs(problem, {.name = "uniform"}, Dice(seed));
  Tensor output = std::move(rules.compute(problem, {.name = "uniform"}, inputs).front().values);
  return {std::move(inputs.front()), std::move(output)};
}

double dot(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (int64_t index = 0; index < a.size(); ++index) {
    sum += double{a[index]} * b[index];
  }
  return sum;
}

TEST(InterpolateReference, EachGradientIsTheAdjointOfItsForwardPass) {
  for (const std::string_view mode : interpolate_mode_names) {
    for (const char* sizes : {"input=5x7 output=13x14", "input=23x9 output=4x11", "input=1x6 output=3x1"}) {
      for (const bool corners : {false, true}) {
        const std::string line =
            fmt::format("interpolate mode={} align_corners={} {} batch=2 channels=3", mode, corners, sizes);
        const auto [x, y] = resampled(line, 1);
        const auto [dy, dx] = resampled(line + " pass=dgrad", 2);
        EXPECT_NEAR(dot(y, dy), dot(x, dx), 1e-5) << line;
        EXPECT_GT(std::abs(dot(y, dy)), 1e-3) << line;
      }
    }
  }
}

TEST(InterpolateReference, LanczosHasThePublishedHalfPixelWeightsAndRenormalisesAtTheEdge) {
  // Half-way between pixels, sinc(d) · sinc(d / 3) is in the ratio 225 : -50 : 9 at distances 1/2, 3/2 and 5/2.
  std::vector<float> halfway(21);
  halfway[10] = 1;
  for (const auto& [distance, weight] : {std::pair{1, 225.0F}, {3, -50.0F}, {5, 9.0F}}) {
    halfway[10 - distance] = halfway[10 + distance] = weight / 368;
  }
  const std::string line = "interpolate mode=lanczos3 align_corners=true channels=1 ";
  expect_reference(line + "input=1x11 output=1x21", {{.values = {0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0}}},
                   {{.values = halfway}});
  expect_reference(line + "input=3x1 output=5x1", {{.values = {1, 0, 0}}}, {{.values = {1, 0.5625, 0, -0.125, 0}}});
}

TEST(InterpolateReference, NearestTakesLeftEdgesAndNearestExactCentres) {
  const OnnxTensor ramp{.values = {0, 1, 2, 3, 4}};
  expect_reference("interpolate mode=nearest input=1x5 output=1x3 channels=1", {ramp}, {{.values = {0, 1, 3}}});
  expect_reference("interpolate mode=nearest_exact input=1x5 output=1x3 channels=1", {ramp}, {{.values = {0, 2, 4}}});
}

}  // namespace
}  // namespace tiletune::reference
