#include "tests/support/onnx.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "catalogue/fields.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

int64_t product(Extents::const_iterator first, Extents::const_iterator last) {
  return std::reduce(first, last, int64_t{1}, std::multiplies());
}

TEST(Onnx, MatmulAgrees) {
  const std::vector<OnnxCase> cases = onnx_cases({"MatMul"});
  for (const OnnxCase& one : cases) {
    const Extents& a = one.inputs[0].shape;
    expect_reference(fmt::format("matmul batch={} m={} k={} n={}", product(a.begin(), a.end() - 2), a.end()[-2],
                                 a.back(), one.inputs[1].shape.back()),
                     one.inputs, one.outputs);
  }
  EXPECT_GE(cases.size(), 3);
}

TEST(Onnx, GemmAgreesWhereItIsUnscaledAndItsBiasIsARow) {
  int covered = 0;
  for (const OnnxCase& one : onnx_cases({"Gemm"})) {
    const Extents& c = one.outputs[0].shape;
    const bool bias = one.inputs.size() == 3;
    if (one.words.empty() && one.integers.empty() && (!bias || std::ssize(one.inputs[2].values) == c[1])) {
      expect_reference(fmt::format("matmul m={} n={} k={} bias={}", c[0], c[1], one.inputs[0].shape[1], bias),
                       one.inputs, one.outputs);
      ++covered;
    }
  }
  EXPECT_GE(covered, 3);
}

TEST(Onnx, ReductionsAgreeOverOneAxisOrAll) {
  int covered = 0;
  for (const OnnxCase& one : onnx_cases({"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"})) {
    const OnnxTensor& x = one.inputs[0];
    const Extents axes = one.inputs.size() > 1 ? Extents(one.inputs[1].values.begin(), one.inputs[1].values.end())
                                               : one.list("axes", {});
    if (axes.size() <= 1 && one.number("noop_with_empty_axes", 0) == 0) {
      expect_reference(
          fmt::format("reduce fn={} shape={} axis={}", lower_case(one.op.substr(6)),
                      text_of(axes.empty() ? Extents{std::ssize(x.values)} : x.shape), axes.empty() ? 0 : axes[0]),
          {x}, one.outputs);
      ++covered;
    }
  }
  EXPECT_GE(covered, 39);
}

TEST(Onnx, ArgMaxAndArgMinAgreeWhereTheFirstIndexWins) {
  int covered = 0;
  for (const OnnxCase& one : onnx_cases({"ArgMax", "ArgMin"})) {
    if (one.number("select_last_index", 0) == 0) {
      expect_reference(
          fmt::format("reduce fn={} shape={} axis={}", one.op, text_of(one.inputs[0].shape), one.number("axis", 0)),
          one.inputs, one.outputs);
      ++covered;
    }
  }
  EXPECT_GE(covered, 16);
}

TEST(Onnx, TopKAgreesOnTheLargest) {
  int covered = 0;
  for (const OnnxCase& one : onnx_cases({"TopK"})) {
    if (one.number("largest", 1) == 1 && !one.inputs[0].values.empty()) {
      expect_reference(fmt::format("reduce fn=topk with_indices=true shape={} axis={} k={:.0f}",
                                   text_of(one.inputs[0].shape), one.number("axis", -1), one.inputs[1].values[0]),
                       {one.inputs[0]}, one.outputs);
      ++covered;
    }
  }
  EXPECT_GE(covered, 2);
}

}  // namespace
}  // namespace tiletune
