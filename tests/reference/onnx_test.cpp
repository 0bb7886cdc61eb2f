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

/// Moves ONNX's second axis to the end, where the logical shapes have their channels.
OnnxTensor channels_last(const OnnxTensor& tensor) {
  const int64_t channels = tensor.shape[1];
  const int64_t pixels = product(tensor.shape.begin() + 2, tensor.shape.end());
  OnnxTensor moved = tensor;
  for (int64_t index = 0; index < std::ssize(tensor.values); ++index) {
    const int64_t pixel = (index / pixels / channels * pixels) + (index % pixels);
    moved.values[(pixel * channels) + (index / pixels % channels)] = tensor.values[index];
  }
  return moved;
}

/// The convolution from `x` to `y` that a case describes. The outputs' extents settle the padding after each axis.
std::string conv_line(const OnnxCase& one, const Extents& x, const Extents& y) {
  const Extents& w = one.inputs[1].shape;
  const size_t rank = x.size() - 2;
  const Extents stride = one.list("strides", Extents(rank, 1));
  const Extents dilation = one.list("dilations", Extents(rank, 1));
  const std::string automatic = one.words.contains("auto_pad") ? one.words.at("auto_pad") : "";
  Pairs padding;
  for (size_t i = 0; i < rank; ++i) {
    const int64_t total = ((y[i + 2] - 1) * stride[i]) + ((w[i + 2] - 1) * dilation[i]) + 1 - x[i + 2];
    const int64_t given = one.list("pads", Extents(rank, 0))[i];
    const int64_t before = automatic.starts_with("SAME") ? (total + (automatic == "SAME_LOWER" ? 1 : 0)) / 2 : given;
    padding.emplace_back(before, total - before);
  }
  return fmt::format(
      "conv batch={} input={} in_channels={} out_channels={} kernel={} groups={} stride={} dilation={} padding={}",
      x[0], text_of(Extents(x.begin() + 2, x.end())), x[1], y[1], text_of(Extents(w.begin() + 2, w.end())),
      one.number("group", 1), text_of(stride), text_of(dilation), text_of(padding));
}

TEST(Onnx, ConvAgrees) {
  const std::vector<OnnxCase> cases = onnx_cases({"Conv"});
  for (const OnnxCase& one : cases) {
    std::vector<OnnxTensor> inputs = one.inputs;
    inputs[0] = channels_last(inputs[0]);
    inputs[1] = channels_last(inputs[1]);
    expect_reference(
        conv_line(one, one.inputs[0].shape, one.outputs[0].shape) + (inputs.size() == 3 ? " bias=true" : ""), inputs,
        {channels_last(one.outputs[0])});
  }
  EXPECT_GE(cases.size(), 30);
}

TEST(Onnx, ConvTransposeAgreesWithTheDataGradientPlusItsBias) {
  const std::vector<OnnxCase> cases = onnx_cases({"ConvTranspose"});
  for (const OnnxCase& one : cases) {
    OnnxTensor x = channels_last(one.outputs[0]);
    for (size_t index = 0; one.inputs.size() == 3 && index < x.values.size(); ++index) {
      x.values[index] -= one.inputs[2].values[index % x.shape[1]];
    }
    expect_reference(conv_line(one, x.shape, one.inputs[0].shape) + " pass=dgrad",
                     {channels_last(one.inputs[0]), channels_last(one.inputs[1])}, {x});
  }
  EXPECT_GE(cases.size(), 10);
}

/// The fields of a resize that our semantics cover, or nothing.
std::string resize_fields(const OnnxCase& one) {
  const auto word = [&](const char* attribute, const char* fallback) {
    return one.words.contains(attribute) ? one.words.at(attribute) : fallback;
  };
  const Extents& x = one.inputs[0].shape;
  const Extents& y = one.outputs[0].shape;
  const bool whole_factors = y[2] % x[2] == 0 && y[3] % x[3] == 0;
  const std::string mapping = word("coordinate_transformation_mode", "half_pixel");
  // Given a scale that leaves a fraction of a pixel, ONNX samples by the scale, and not by the ratio of the sizes.
  if ((one.name.find("scales") != std::string::npos && !whole_factors) || one.words.contains("cubic_coeff_a") ||
      one.words.contains("nearest_mode") || (mapping != "half_pixel" && mapping != "align_corners")) {
    return "";
  }
  if (word("mode", "nearest") == "nearest") {
    // Other factors put some centres on the border between two pixels, where ONNX takes the first.
    return !whole_factors ? "" : (one.op == "Upsample" ? "mode=nearest" : "mode=nearest_exact");
  }
  return fmt::format("mode=bi{} align_corners={}", one.words.at("mode"), mapping == "align_corners");
}

TEST(Onnx, ResizeAgreesWhereItSamplesAsWeDo) {
  int covered = 0;
  for (const OnnxCase& one : onnx_cases({"Resize", "Upsample"})) {
    const Extents& x = one.inputs[0].shape;
    const Extents& y = one.outputs[0].shape;
    if (const std::string fields = resize_fields(one); !fields.empty()) {
      expect_reference(fmt::format("interpolate {} batch={} channels={} input={}x{} output={}x{}", fields, x[0], x[1],
                                   x[2], x[3], y[2], y[3]),
                       {channels_last(one.inputs[0])}, {channels_last(one.outputs[0])});
      ++covered;
    }
  }
  EXPECT_GE(covered, 8);
}

}  // namespace
}  // namespace tiletune
