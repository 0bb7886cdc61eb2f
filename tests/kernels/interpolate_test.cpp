#include <gtest/gtest.h>

#include "catalogue/problem_lines.hpp"
#include "kernels/interpolate/planner.hpp"

namespace tiletune::interpolate {
namespace {

Problem signal(std::string_view fields, int inputs, int outputs) {
  return parse_problem_line(fmt::format("interpolate {} input=1x{} output=1x{} channels=1", fields, inputs, outputs));
}

/// Whether each output takes the input in which its left edge lies, or its centre, and the gradient gives it back.
bool takes_nearest(const Axis& axis, bool at_centre) {
  bool right = true;
  int output = 0;
  for (int input = 0; input < axis.inputs; ++input) {
    const int first = output;
    for (; ((2 * output) + (at_centre ? 1 : 0)) * axis.inputs < 2 * (input + 1) * axis.outputs; ++output) {
      axis.for_each_tap<1>(output, [&](int taken, float weight) { right = right && taken == input && weight == 1; });
    }
    const Span takers = axis.outputs_of<1>({.first = input, .count = 1});
    right = right && takers.first == first && takers.end() == output;
  }
  return right && output == axis.outputs;
}

TEST(InterpolateAxis, NearestIsExactAtEverySizeUpTo300) {
  for (const bool at_centre : {false, true}) {
    // Parsing 90,000 lines would take longer than all the rest.
    Problem problem = signal(at_centre ? "mode=nearest_exact" : "mode=nearest", 1, 1);
    for (int pair = 0; pair < 300 * 300; ++pair) {
      problem.operands[0].shape[2] = 1 + (pair / 300);
      problem.operands[1].shape[2] = 1 + (pair % 300);
      const Axis axis = Planner(problem, {}).job.across;
      ASSERT_TRUE(takes_nearest(axis, at_centre)) << axis.inputs << " to " << axis.outputs;
    }
  }
}

TEST(InterpolateAxis, PositionsStayExactAtTheLargestExtents) {
  constexpr int largest = 1 << 30;
  const Axis axis = Planner(signal("mode=bilinear align_corners=true", largest, largest - 1), {}).job.across;
  std::vector<std::pair<int, float>> taps;
  axis.for_each_tap<2>((largest / 2) - 1, [&](int input, float weight) { taps.emplace_back(input, weight); });
  EXPECT_EQ(taps, (decltype(taps){{(largest / 2) - 1, 0.5F}, {largest / 2, 0.5F}}));
  EXPECT_EQ(axis.outputs_of<2>({.first = largest - 1, .count = 1}).end(), largest - 1);
}

TEST(InterpolatePlanner, LeavesRoomForTheLongestBandOfAGradient) {
  const DeviceInfo device;
  for (const char* fields : {"pass=dgrad mode=bicubic", "pass=dgrad mode=bicubic align_corners=true"}) {
    for (int pair = 0; pair < 40 * 40; ++pair) {
      const Problem problem = signal(fields, 1 + (pair / 40), 1 + (pair % 40));
      const Planner planner(problem, device);
      const Axis& axis = planner.job.across;
      for (int input = 0; input < axis.inputs; ++input) {
        ASSERT_LE(axis.outputs_of<4>({.first = input, .count = 1}).count, planner.sources_for(axis, 1)) << problem.line;
      }
    }
  }
}

}  // namespace
}  // namespace tiletune::interpolate
