#include "catalogue/matmul.hpp"

#include <gtest/gtest.h>

#include "catalogue/problem_lines.hpp"
#include "reference/reference.hpp"
#include "reference/rounding.hpp"

namespace tiletune::reference {
namespace {

struct Case {
  Case(const std::string& line, const std::string& kind)
      : problem(parse_problem_line(line)),
        inputs(reference_for(problem).inputs(problem, {.name = kind}, Dice(3))),
        expected(std::move(reference_for(problem).compute(problem, {.name = kind}, inputs).front())) {}

  Problem problem;
  std::vector<Tensor> inputs;
  Expected expected;
};

TEST(MatmulReference, AgreesWithThePlainLoopAcrossItsBlocks) {
  const Case given("matmul batch=2 m=195 n=131 k=133 bias=true", "uniform");
  const Matmul shape(given.problem);
  for (int64_t index = 0; index < shape.c.elements(); index += 7) {
    const Extents at = shape.c.coordinates(index);
    double sum = given.inputs[2][at[2]];
    double magnitude = std::abs(sum);
    for (int64_t step = 0; step < shape.k; ++step) {
      const double term = double{given.inputs[0][(((at[0] * shape.m) + at[1]) * shape.k) + step]} *
                          given.inputs[1][(((at[0] * shape.k) + step) * shape.n) + at[2]];
      sum += term;
      magnitude += std::abs(term);
    }
    ASSERT_EQ(given.expected.values[index], static_cast<float>(sum));
    ASSERT_NEAR(given.expected.magnitudes[index], magnitude, 1e-5 * magnitude);
  }
}

TEST(MatmulReference, ExactSumsAreExactInAnyOrderAndHoldNoZeroFactor) {
  for (const char* line : {"matmul m=9 n=9 k=1", "matmul m=9 n=9 k=4096 bias=true", "matmul m=3 n=3 k=2000000"}) {
    const Case given(line, "exact");
    for (int64_t index = 0; index < given.expected.values.size(); ++index) {
      ASSERT_LT(given.expected.magnitudes[index], 0x1p24) << line;
    }
    for (const Tensor& input : given.inputs) {
      ASSERT_EQ(std::count(input.data(), input.data() + input.size(), 0.0F), 0) << line;
    }
  }
}

TEST(MatmulReference, ALongSumStaysSmallEnoughForBf16ToShowOneTerm) {
  const Case given("matmul dtype=bf16 m=4 n=4 k=1000000", "exact");
  for (int64_t index = 0; index < given.expected.values.size(); ++index) {
    EXPECT_LT(std::abs(given.expected.values[index]), 256);
  }
}

TEST(MatmulReference, EveryRowOfAnF32ProblemHasAValueThatTf32Changes) {
  const Case given("matmul m=5 n=1 k=100000", "exact");
  for (int64_t row = 0; row < 5; ++row) {
    const float* first = given.inputs[0].data() + (row * 100000);
    EXPECT_TRUE(std::any_of(first, first + 100000, [](float value) { return rounded(value, DType::tf32) != value; }));
  }
}

}  // namespace
}  // namespace tiletune::reference
