#include <fmt/core.h>

#include <pugixml.hpp>

#include "tests/support/planted.hpp"
#include "tuner/devices/toolkit.hpp"

namespace tiletune {
namespace {

using OwnKernel = Planted;

constexpr const char* small = "matmul m=19 n=21 k=23";

TEST_F(OwnKernel, TheExamplesAndEverydayCudaPassTheGate) {
  for (const char* manifest :
       {"docs/examples/tiled.json", "docs/examples/tensor_cores.json", "tests/kernels/sources/everyday.json"}) {
    const Outcome outcome = tiletune({"check", "--kernel", source_path(manifest)});
    EXPECT_EQ(outcome.code, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, testing::Not(HasSubstr("matmul.unit")));
  }
}

TEST_F(OwnKernel, ACompilerErrorPointsAtTheUsersLine) {
  const Outcome outcome = gate("strided", "float sum = 0;", "float sum = zero;", {small});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.candidates("compile_error").at(0)["reason"],
              testing::ContainsRegex(at_change("strided.cu.@.*zero")));
}

TEST_F(OwnKernel, ArgumentsThatAreNotItsParametersPointAtTheManifest) {
  const Outcome outcome = gate("strided", "i64:a_stride_1", "i32:a_stride_1", {small});
  EXPECT_THAT(outcome.candidates("compile_error").at(0)["reason"],
              testing::ContainsRegex("strided.json.3.*not the manifest's args"));
}

TEST_F(OwnKernel, InlinePtxAndHalvesInSharedMemoryRun) {
  const Outcome outcome = gate("strided", "float sum = 0;", R"(__shared__ half zeros[256]; zeros[y * 16 + x] = 0;
      float sum; asm volatile("cvt.f32.f16 %0, %1;" : "=f"(sum) : "h"(__half_as_ushort(zeros[y * 16 + x])));)",
                               {small});
  EXPECT_EQ(outcome.code, 0) << outcome.out;
}

TEST_F(OwnKernel, OneProblemThatTheEmulatorCannotCheckFailsTheGate) {
  const Outcome outcome = gate("strided", "float sum = 0;", R"(float sum = 0; if (k == 5) asm volatile("pmevent 1;");)",
                               {small, "matmul m=3 n=4 k=5", "--device", "emulator"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_EQ(outcome.candidates("passed").size(), 1);
  EXPECT_THAT(outcome.candidates("unverified").at(0)["reason"],
              testing::ContainsRegex(at_change("strided.cu:@, .* reaches pmevent")));
}

TEST_F(OwnKernel, WithoutNvidiasCompilersTheGateSaysHowToGetThemAndTheCpuStillRuns) {
  const auto without = [&](Words command) {
    command.insert(command.begin(), {"env", "TILETUNE_CUDA=" + path("nothing"), program});
    return finish(start(command));
  };
  const Outcome gate = without({"check", small});
  EXPECT_EQ(gate.code, 3);
  EXPECT_THAT(gate.err, testing::ContainsRegex("pip install .* nvidia-cuda-nvcc==13"));
  EXPECT_EQ(without({"run", small, "--device", "cpu", "--strategy", "matmul.unit"}).code, 0);
}

TEST_F(OwnKernel, AnOlderPtxasAssemblesWhatANewerNvccMakes) {
  namespace fs = std::filesystem;
  const Toolkit& real = find_toolkit(false);
  const auto script = [&](const std::string& name, const std::string& body) {
    write(name, "#!/bin/sh\n" + body);
    fs::permissions(path(name), fs::perms::owner_all);
  };
  script("old/nvidia/cu13/bin/nvcc", fmt::format(R"(exec '{}' "$@")", real.nvcc.string()));
  script("old/bin/ptxas", fmt::format(R"(for word; do case $word in *.ptx) ptx=$word;; esac; done
    grep -qx '.version 8.4' "$ptx" && exec '{}' "$@"
    echo "ptxas $ptx, line 1; fatal   : Unsupported .version; current version is '8.4'"; exit 255)",
                                      real.ptxas.string()));
  fs::create_directory_symlink(real.nvrtc.parent_path(), path("old/lib64"));
  const Outcome outcome =
      finish(start({"env", "TILETUNE_CUDA=" + path("old"), "XDG_CACHE_HOME=" + path("cache"), program, "check", small,
                    "--kernel", source_path("docs/examples/tiled.json"), "--tiling", "TILE=8"}));
  EXPECT_EQ(outcome.code, 0) << outcome.out << outcome.err;
}

TEST_F(OwnKernel, AHeaderThatOnlyTheCompilerFindsCountsToo) {
  write("k.cu",
        "#define NAME \"a b/zero.h\"\n#include NAME\n__global__ void k(const float* a, const float* b, float* c) { *c "
        "= *a * *b + ZERO; }");
  write("k.json", R"({"name": "k", "op": "matmul", "source": "k.cu",
                      "launches": [{"kernel": "k", "grid": 1, "block": 1, "args": ["a", "b", "c"]}]})");
  for (const int zero : {0, 1}) {
    write("a b/zero.h", fmt::format("#define ZERO {}", zero));
    EXPECT_EQ(tiletune({"check", "matmul m=1 n=1 k=1", "--kernel", "k.json"}).code, zero);
  }
}

TEST_F(OwnKernel, AGateThatItAcceptsNothingOfDoesNotPass) {
  const Outcome outcome = gate("strided", R"("batch": [1])", R"("batch": [999])");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("never exercised: does not accept"));
}

TEST_F(OwnKernel, EachMistakeInAManifestIsNamedWithItsLine) {
  const std::vector<std::array<std::string, 3>> mistakes{
      {R"("strided": true)", R"("stridded": true)", "strided.json:1: unknown key 'stridded'; did you mean 'strided'?"},
      {R"(["f32"])", R"(["float"])", "strided.json:2: unknown dtype 'float'"},
      {"ceil_div(n, 16)", "ceil_div(n, TILE)", "strided.json:3: unknown name 'TILE'"},
      {"ceil_div(n, 16)", "ceil_div(n, 16", "strided.json:3: in 'ceil_div(n, 16'"},
      {"ceil_div(n, 16)", "n = 16", "strided.json:3: in 'n = 16'"},
      {R"("i32:m")", R"("m")", "strided.json:4: unknown buffer 'm'"},
      {R"("i32:m")", R"("workspace")", "strided.json:4: the workspace needs a top-level 'workspace_bytes'"},
      {R"("product")", R"("product; int x")", "strided.json:3: 'product; int x' is not a kernel's name"},
      {R"("strided.cu")", R"("absent.cu")", "absent.cu: No such file"}};
  for (const auto& [from, to, message] : mistakes) {
    const Outcome outcome = gate("strided", from, to);
    EXPECT_EQ(outcome.code, 2) << to;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(OwnKernel, ALaunchPastTheCardsLimitsIsRefused) {
  EXPECT_THAT(gate("strided", "[16, 16]", "[64, 32]", {small}).err, HasSubstr("needs 2048 units a cube"));
  EXPECT_THAT(gate("strided", "", "", {"matmul m=1048576 n=1 k=1"}).err, HasSubstr("needs a grid of 65536 along y"));
}

TEST_F(OwnKernel, TheCommandOfAFailureReproducesIt) {
  const Json failure =
      gate("strided", "start < k;", "start + tile <= k;", {small, "--seed", "7"}).candidates("wrong").at(0);
  const Outcome again =
      finish(start({"sh", "-c", replaced(failure["reproduce"], "tiletune", program) + " --format json"}));
  EXPECT_EQ(again.code, 1);
  EXPECT_EQ(again.candidates("wrong").at(0)["reason"], failure["reason"]);
}

TEST_F(OwnKernel, ARandomFailureShrinksToTheSmallestProblem) {
  const Outcome outcome =
      gate("strided", "] = sum;", "] = row == 2 && column == 4 ? 1 + sum : sum;", {"--random", "5", "--seed", "1"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_EQ(outcome.json()["problems"][0]["line"], "matmul dtype=f32 m=3 n=5 k=1");
}

TEST_F(OwnKernel, JunitCountsTheFailuresAndKeepsNamesAsText) {
  write("c.txt",
        "matmul name='</a>&\"\x01' m=5 n=5 k=16\nmatmul name=ragged m=5 n=5 k=17\nmatmul name=half dtype=f16 m=1 n=1 "
        "k=1");
  EXPECT_EQ(
      gate("strided", "start < k;", "start + tile <= k;", {"c.txt", "--junit", "gate.xml", "--device", "emulator"})
          .code,
      1);
  pugi::xml_document document;
  ASSERT_TRUE(document.load_file(path("gate.xml").c_str()));
  const pugi::xml_node suite = document.child("testsuites").child("testsuite");
  EXPECT_EQ(suite.attribute("tests").as_int(), 3);
  EXPECT_EQ(suite.attribute("failures").as_int(), 1);
  EXPECT_EQ(suite.attribute("skipped").as_int(), 1);
  EXPECT_STREQ(suite.child("testcase").attribute("name").value(), "</a>&\"  [default]");
  EXPECT_THAT(document.select_node("//failure").node().text().get(),
              HasSubstr("tiletune check 'matmul dtype=f32 m=5 n=5 k=17'"));
}

TEST_F(OwnKernel, EditingItOrItsHeaderRunsItAloneAgain) {
  write("k.cu",
        "#include \"../zero.h\"\n__global__ void k(const float* a, const float* b, float* c) { *c = *a * *b + ZERO; }");
  write("kernels/k.cu", read("k.cu"));
  write("kernels/k.json", R"({"name": "k", "op": "matmul", "source": "k.cu",
                              "launches": [{"kernel": "k", "grid": 1, "block": 1, "args": ["a", "b", "c"]}]})");
  const auto run = [&](const char* header) {
    write("zero.h", header);
    return tiletune({"run", "matmul m=1 n=1 k=1", "--device", "emulator", "--kernel", "kernels/k.json", "--strategy",
                     "k", "--strategy", "matmul.unit", "--format", "json"});
  };
  EXPECT_EQ(run("#define ZERO 0").code, 0);
  const Outcome edited = run("#define ZERO 1");
  EXPECT_EQ(edited.candidates("wrong").at(0)["reused"], false);
  EXPECT_EQ(edited.candidates("passed").at(0)["reused"], true);
}

}  // namespace
}  // namespace tiletune
