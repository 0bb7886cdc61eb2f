#include "catalogue/problem_lines.hpp"
#include "catalogue/text.hpp"
#include "tests/support/cli.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/jobs.hpp"
#include "tuner/worker.hpp"

namespace tiletune {
namespace {

class Wrappers : public Cli {
 protected:
  Outcome check(const std::string& kernel, const std::string& shape, int units, const Json& more = Json::object(),
                std::string_view from = "", std::string_view to = "") {
    write("k.cu", replaced(read_file(source_path("tests/kernels/sources/instructions.cu")), from, to));
    Json manifest = more;
    manifest.update(
        {{"name", kernel},
         {"op", "matmul"},
         {"source", "k.cu"},
         {"launches", {{{"kernel", kernel}, {"grid", {1}}, {"block", {units}}, {"args", {"a", "b", "c"}}}}}});
    write("k.json", manifest.dump());
    return tiletune({"check", "matmul trans_b=true out_dtype=f32 " + shape, "--kernel", "k.json", "--device",
                     "emulator", "--format", "json"});
  }

  Outcome check_changed_wgmma(std::string_view from, std::string_view to) {
    return check("wgmma", "dtype=f16 m=64 n=32 k=16", 128,
                 {{"tunables", {{"SPAN", {128}}, {"SHIFT", {0}}, {"K_MAJOR", {1}}}}}, from, to);
  }
};

TEST_F(Wrappers, MmaHasTheHardwaresFragments) {
  EXPECT_EQ(check("mma_f16", "dtype=f16 m=16 n=8 k=16", 32).code, 0);
  EXPECT_EQ(check("mma_tf32", "dtype=tf32 m=16 n=8 k=8", 32).code, 0);
}

TEST_F(Wrappers, TensorCoresAreCaughtOnAnF32Problem) {
  EXPECT_EQ(check("mma_tf32", "dtype=f32 m=16 n=8 k=8", 32).candidates("wrong").size(), 1);
}

TEST_F(Wrappers, LdmatrixHasTheHardwaresLayoutBothWaysRound) {
  EXPECT_EQ(check("load_matrices", "dtype=f16 m=16 n=8 k=16", 32).code, 0);
}

TEST_F(Wrappers, WgmmaReadsEachSwizzleBothWaysRoundAndFromAnyRow) {
  const Json space{{"tunables", {{"SPAN", {128, 64, 32}}, {"SHIFT", {0, 32, 64, 128}}, {"K_MAJOR", {0, 1}}}},
                   {"requires", {"SHIFT == 0 || SHIFT == SPAN || (SHIFT == 32 && K_MAJOR)"}}};
  const Outcome outcome = check("wgmma", "dtype=f16 m=64 n=32 k=16", 128, space);
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_EQ(outcome.candidates("passed").size(), 14);
}

TEST_F(Wrappers, WgmmaNeedsItsWaitAndItsFences) {
  EXPECT_THAT(check_changed_wgmma("arch::wait_products<0>();", "").out,
              HasSubstr("accumulators of a wgmma that it has not waited for"));
  EXPECT_THAT(check_changed_wgmma("arch::wait_products<0>();", "tiles[0] = 0; arch::wait_products<0>();").out,
              HasSubstr("before its wait"));
  EXPECT_THAT(check_changed_wgmma("arch::fence_async_proxy();", "").out, HasSubstr("missing proxy fence"));
  EXPECT_THAT(check_changed_wgmma("arch::fence_products();", "").out, HasSubstr("missing wgmma fence"));
}

constexpr const char* box_kernel = R"(#include "kernels/arch/tma.cuh"
using namespace tiletune;
__global__ void box(const __grid_constant__ arch::TensorMap map, int count, u16* out) {
  __shared__ alignas(1024) u16 tile[8192];
  __shared__ arch::Barrier barrier;
  arch::barrier_init(&barrier, 1);
  arch::barrier_expect(&barrier, 2 * count);
  arch::load_box(tile, &map, {48, -1, -1, 1}, &barrier);
  arch::barrier_wait(&barrier, 0);
  for (int i = 0; i < count; ++i) out[i] = tile[i];
}
)";

TEST(TensorMaps, ABoxThatStartsInThePaddingArrivesDenseSwizzledAndFilledWithZeros) {
  // a is an image of 2 x 9 x 11 x 72 whose pixels hold their own numbers.
  const Problem problem = parse_problem_line("matmul dtype=f16 batch=198 m=1 n=72 k=72 strides.b=0x0x0");
  const auto pixel = [](int64_t index) { return static_cast<float>(1 + (index % 2039)); };
  std::vector<reference::Tensor> inputs;
  inputs.push_back(reference::generate(problem.operands[0].elements(), pixel));
  inputs.push_back(reference::generate(problem.operands[1].elements(), [](int64_t) { return 0.0F; }));
  const DeviceInfo device = find_device("emulator", 1);
  CompilePool pool(device, 1);
  Worker worker({.device = device});
  worker.use(make_trial(problem, inputs, false));

  for (const auto& [span, step] : {std::pair{128, 1}, {64, 1}, {32, 1}, {16, 1}, {128, 2}, {16, 2}}) {
    const int width = span / 2;
    const TensorMapRecipe map{.base = {.buffer = 0},
                              .element_bytes = 2,
                              .extents = {72, 11, 9, 2},
                              .stride_bytes = {144, 1584, 14256},
                              .box = {width, 8, 4, 1},
                              .swizzle_bytes = span,
                              .steps = {1, step, step, 1}};
    PendingJob job({.launches = {{.kernel = {.source = box_kernel, .entry = "box"},
                                  .arguments = {map, by_value(32 * width), Address{.buffer = 2}}}}},
                   pool);
    const std::string image = worker.evaluate(job.wait(), 60).front();
    const auto* tile = reinterpret_cast<const f16*>(image.data() + Image::guard);
    for (int i = 0; i < 32 * width; ++i) {
      const int channel = 48 + (i % width);
      const int x = (i / width % 8 * step) - 1;
      const int y = (i / width / 8 * step) - 1;
      const int address = (2 * i) ^ ((((2 * i) >> 7) & ((span / 16) - 1)) << 4);
      ASSERT_EQ(widen(tile[address / 2]),
                channel < 72 && x >= 0 && x < 11 && y >= 0 ? pixel(((((9 + y) * 11) + x) * 72) + channel) : 0)
          << "span " << span << ", element " << i;
    }
  }
}

}  // namespace
}  // namespace tiletune
