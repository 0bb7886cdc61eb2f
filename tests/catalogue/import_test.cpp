#include <fmt/format.h>
#include <gmock/gmock.h>

#include "catalogue/conv.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/matmul.hpp"
#include "tests/support/reading.hpp"

namespace tiletune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string event(std::string_view name, int start, int duration, std::string_view dims, std::string_view strides,
                  std::string_view types, std::string_view values, int thread = 1) {
  return fmt::format(
      R"({{"ph": "X", "cat": "cpu_op", "name": "aten::{}", "pid": 1, "tid": {}, "ts": {}.5, "dur": {}, "args": )"
      R"({{"Input Dims": [{}], "Input Strides": [{}], "Input type": [{}], "Concrete Inputs": [{}]}}}})",
      name, thread, start, duration, dims, strides, types, values);
}

std::string trace(const std::vector<std::string>& events) {
  return fmt::format("{{\"schemaVersion\": 1, \"traceEvents\": [\n{}]}}", fmt::join(events, ",\n"));
}

std::string reduction(const char* name, int start, int duration, const char* axes, int thread = 1) {
  return event(name, start, duration, "[4, 5, 6], [], [], []", "[30, 6, 1], [], [], []",
               R"("float", "ScalarList", "Scalar", "")", fmt::format(R"("", "{}", "False", "")", axes), thread);
}

TEST(Trace, CallsWithinOthersAreIgnoredAndTheRestAddUp) {
  const std::string text = trace({reduction("sum", 11, 2, "[1, 2]"), reduction("mean", 10, 5, "[1, 2]"),
                                  reduction("mean", 12, 1, "[-1, -2]", 2), reduction("sum", 20, 1, "[0, 2]"),
                                  reduction("sum", 30, 1, "[]")});
  EXPECT_THAT(lines_in(text), ElementsAre("reduce dtype=f32 fn=mean shape=4x30 axis=1 count=2",
                                          "reduce dtype=f32 fn=sum shape=120 axis=0"));
  EXPECT_EQ(read_as_file(text).tally().text(),
            "4 entries: 2 taken, 1 merged, 1 skipped\n"
            "  skipped 1: a reduction over axes that are not adjacent (first at f:5, event 4)");
}

TEST(Trace, TransposesAndViewsComeFromTheStrides) {
  const auto addmm = [](int start, const char* alpha) {
    return event("addmm", start, 1, "[6], [4, 5], [5, 6], [], []", "[1], [15, 1], [1, 5], [], []",
                 R"("c10::BFloat16", "c10::BFloat16", "c10::BFloat16", "Scalar", "Scalar")",
                 fmt::format(R"("", "", "", "1", "{}")", alpha));
  };
  const Intake intake = read_as_file(trace({addmm(1, "1"), addmm(5, "0.5")}));
  EXPECT_EQ(intake.problems().at(0).line, "matmul dtype=bf16 m=4 n=6 k=5 trans_b=true bias=true strides.a=20x15x1");
  EXPECT_THAT(intake.tally().text(), HasSubstr("skipped 1: a product is scaled by alpha or beta"));
}

TEST(Trace, ABackwardCallIsTheGradientsInItsMaskAndATransposedOneADgrad) {
  const char* geometry = R"("ScalarList", "ScalarList", "ScalarList", "Scalar", "ScalarList", "Scalar")";
  EXPECT_THAT(
      lines_in(
          trace({event("convolution_backward", 1, 1, "[2, 8, 5], [2, 4, 9], [8, 4, 3], [], [], [], [], [], [], [], []",
                       "[40, 5, 1], [36, 9, 1], [12, 3, 1], [], [], [], [], [], [], [], []",
                       fmt::format(R"("float", "float", "float", "ScalarList", {}, "ScalarList")", geometry),
                       R"("", "", "", "[0]", "[2]", "[1]", "[1]", "False", "[0]", "1", "[True, True, False]")"),
                 event("convolution", 5, 1, "[2, 8, 5], [8, 4, 3], [], [], [], [], [], [], []",
                       "[40, 5, 1], [12, 3, 1], [], [], [], [], [], [], []",
                       fmt::format(R"("float", "float", "", {})", geometry),
                       R"("", "", "", "[2]", "[1]", "[1]", "True", "[0]", "1")")})),
      ElementsAre("conv dtype=f32 pass=dgrad batch=2 input=9 in_channels=4 out_channels=8 kernel=3 stride=2 padding=1 "
                  "layout=channels_first count=2",
                  "conv dtype=f32 pass=wgrad batch=2 input=9 in_channels=4 out_channels=8 kernel=3 stride=2 padding=1 "
                  "layout=channels_first"));
}

TEST(Trace, OneThatCannotBeUsedIsRefusedWithTheCause) {
  const std::string whole = trace({reduction("sum", 1, 1, "[1]")});
  for (const auto& refusal : std::vector<std::pair<std::string, std::string>>{
           {trace({event("mm", 1, 1, "", "", "", "")}), "record_shapes=True"},
           {whole.substr(0, whole.size() - 40), "f:2: not valid JSON: the trace is cut short"},
           {"{\"traceEvents\": " + std::string(100'000, '['), "nested deeper than the limit of 64"}}) {
    EXPECT_THAT([&] { read_as_file(refusal.first); }, ThrowsMessage<InputError>(HasSubstr(refusal.second)));
  }
}

TEST(Benchdnn, DefaultsAndTheTrailingPaddingAreBenchdnnsOwn) {
  EXPECT_THAT(
      lines_in("# layers\nic3oc8_ih10kh3sh2oh4ph0n\"first*4\" --dir=BWD_D --mb=5 ic4oc4iw9\\\nkw3dw1ow9\n--reset "
               "g2ic4oc4id4kd1"),
      ElementsAre(
          "conv dtype=f32 batch=2 input=10x10 in_channels=3 out_channels=8 kernel=3x3 stride=2x2 padding=0:-1x0:-1 "
          "bias=true count=4",
          "conv dtype=f32 pass=dgrad batch=5 input=9 in_channels=4 out_channels=4 kernel=3 dilation=2 padding=2",
          "conv dtype=f32 batch=2 input=4x4x4 in_channels=4 out_channels=4 kernel=1x1x1 groups=2 bias=true"));
}

TEST(Benchdnn, ListsMultiplyAndWhatHasNoEquivalentIsSkipped) {
  const char* text =
      "--matmul --dt=bf16,s8 --wtag=ab,ba 3x4x5:1x5x6\n--reset --reduction --alg=max 4x5x6:4x1x1\n"
      "--reset --resampling --alg=linear mb1ic2_iw3_ow7 ic1id2od4";
  EXPECT_THAT(lines_in(text),
              ElementsAre("matmul dtype=bf16 batch=3 m=4 n=6 k=5 strides.b=0x6x1",
                          "matmul dtype=bf16 batch=3 m=4 n=6 k=5 trans_b=true strides.b=0x1x5",
                          "reduce dtype=f32 fn=max shape=4x30 axis=1",
                          "interpolate dtype=f32 mode=bilinear input=1x3 output=1x7 channels=2 layout=channels_first"));
  EXPECT_THAT(
      read_as_file(text).tally().text(),
      testing::StartsWith("7 entries: 4 taken, 0 merged, 3 skipped\n  skipped 1: 3-D resampling (first at f:3)"));
}

TEST(Benchdnn, AnExpansionBeyondTheLimitIsRefused) {
  const std::string many = fmt::to_string(fmt::join(std::vector(1001, 1), ","));
  EXPECT_THAT([&] { read_as_file(fmt::format("--mb={0} --dt={0} ic1oc1iw1kw1", many)); },
              ThrowsMessage<InputError>(HasSubstr("more than the limit of 1000000")));
}

TEST(Miopen, DefaultsAreTheDriversOwn) {
  const std::string shape = "batch=100 input=32x32 in_channels=3 out_channels=32 kernel=3x3 layout=channels_first";
  EXPECT_THAT(
      lines_in("starting\nMIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -w 1 -# 0 -^ 0\n"),
      ElementsAre("conv dtype=f16 " + shape, "conv dtype=f16 pass=dgrad " + shape,
                  "conv dtype=f16 pass=wgrad " + shape));
}

TEST(Miopen, APaddingModeOverridesThePadding) {
  EXPECT_THAT(lines_in("MIOpenDriver conv -F 1 -n 1 --in_h 8 -W 8 -y 5 -p 9 -z same -I NHWC -f NHWC -O "
                       "NHWC\nMIOpenDriver convint8 -F 1"),
              ElementsAre("conv dtype=f32 input=8x8 in_channels=3 out_channels=32 kernel=5x3 padding=2x1"));
}

TEST(TunableOp, ColumnMajorProductsSwapTheirFactors) {
  EXPECT_THAT(lines_in("Validator,PT_VERSION,2.5\nGemmTunableOp_BFloat16_TN,tn_32000_64_8192,Default,0.2\n"
                       "GemmAndBiasTunableOp_Half_NN,nn_8_4_16_ld_16_16_8\nScaledGemmTunableOp_Float8_TN,tn_8_8_8"),
              ElementsAre("matmul dtype=bf16 m=64 n=32000 k=8192 trans_b=true",
                          "matmul dtype=f16 m=4 n=8 k=16 bias=true strides.b=128x16x1"));
}

/// Writes 200 seeded, packed f32 problems as another tool would, and reads each back. An empty text passes one over.
void expect_round_trips(const char* op, const Fields& fixed, const std::function<std::string(const Problem&)>& write) {
  Dice dice(8);
  for (int written = 0; written < 200;) {
    Fields fields = operation_named(op).draw(dice);
    std::ranges::for_each(fixed, [&](const Field& field) { fields.set(field.name, field.value); });
    const std::optional<Problem> problem = problem_if_valid(op, fields);
    if (const std::string text = problem ? write(*problem) : ""; problem && !text.empty()) {
      ASSERT_THAT(lines_in(text), ElementsAre(problem->line)) << text;
      ++written;
    }
  }
}

TEST(RoundTrip, ConvolutionsThroughBenchdnn) {
  expect_round_trips("conv", {{"weight_layout", "hwio"}}, [](const Problem& problem) {
    const Conv conv(problem);
    std::string text = fmt::format(
        "--dir={} --wtag=xba --stag={} g{}mb{}ic{}oc{}",
        conv.bias != nullptr ? "FWD_B" : std::array{"FWD_I", "BWD_D", "BWD_W"}.at(static_cast<size_t>(conv.pass)),
        problem.fields.word("layout") == "channels_last" ? "axb" : "abx", conv.groups, conv.batch, conv.x.shape.back(),
        conv.y.shape.back());
    for (int axis = 3 - conv.rank; axis < 3; ++axis) {
      const auto [input, output, taps, stride, dilation, before, after] = conv.axes.at(axis);
      // A descriptor cannot say that there is padding which no window reaches.
      if (((output - 1) * stride) + ((taps - 1) * dilation) + 1 != input + before + after) {
        return std::string();
      }
      text += fmt::format("_i{0}{1}o{0}{2}k{0}{3}s{0}{4}d{0}{5}p{0}{6}", "dhw"[axis], input, output, taps, stride,
                          dilation - 1, before);
    }
    return text;
  });
}

TEST(RoundTrip, ConvolutionsThroughMiopen) {
  expect_round_trips("conv", {{"layout", "channels_first"}, {"weight_layout", "oihw"}}, [](const Problem& problem) {
    const Conv conv(problem);
    std::string text =
        fmt::format("MIOpenDriver conv -F {} -b {:d} -n {} -c {} -k {} -g {} -_ {}", 1 << static_cast<int>(conv.pass),
                    conv.bias != nullptr, conv.batch, conv.x.shape.back(), conv.y.shape.back(), conv.groups, conv.rank);
    for (int axis = 0; axis < 3; ++axis) {
      const Conv::Axis& one = conv.axes.at(axis);
      if (one.before != one.after || conv.rank == 1) {
        return std::string();
      }
      text += fmt::format(" -{} {} -{} {} -{} {} -{} {} -{} {}", "!HW"[axis], one.input, "@yx"[axis], one.taps,
                          "$pq"[axis], one.before, "#uv"[axis], one.stride, "^lj"[axis], one.dilation);
    }
    return text;
  });
}

TEST(RoundTrip, ProductsThroughTunableOp) {
  expect_round_trips("matmul", {{"bias", false}}, [](const Problem& problem) {
    const Matmul product(problem);
    return fmt::format("GemmStridedBatchedTunableOp_float_NN,{}{}_{}_{}_{}_B_{}",
                       problem.fields.flag("trans_b") ? 't' : 'n', problem.fields.flag("trans_a") ? 't' : 'n',
                       product.n, product.m, product.k, product.batch);
  });
}

TEST(RoundTrip, ProductsThroughATrace) {
  expect_round_trips("matmul", {{"bias", false}}, [](const Problem& problem) {
    const Matmul product(problem);
    const auto both = [&](Extents Operand::* list) {
      return fmt::format("[{}], [{}]", fmt::join(product.a.*list, ", "), fmt::join(product.b.*list, ", "));
    };
    // The strides of a vector do not tell whether it is transposed.
    return std::min({product.m, product.n, product.k}) == 1
               ? ""
               : trace({event("bmm", 1, 1, both(&Operand::shape), both(&Operand::strides), R"("float", "float")",
                              R"("", "")")});
  });
}

}  // namespace
}  // namespace tiletune
