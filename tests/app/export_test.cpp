#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>

#include "catalogue/operation.hpp"
#include "catalogue/random_problems.hpp"
#include "catalogue/text.hpp"
#include "tests/support/stand_in.hpp"
#include "tests/support/stores.hpp"
#include "tuner/devices/toolkit.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;

class Exports : public Stores {
 protected:
  std::string exported(const std::string& format, const std::string& file, const std::string& store = "tiletune.db") {
    const Outcome outcome = tiletune({"export", "--format", format, "-o", file, "--db", store});
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    std::map<std::string, std::string> files;
    for (std::error_code not_a_folder; const auto& entry : fs::directory_iterator(path(file), not_a_folder)) {
      files[entry.path().filename()] = read_file(entry.path());
    }
    return files.empty() ? read(file) : Json(files).dump();
  }

  std::string succeed(const Words& command) {
    const Outcome outcome = finish(start(command));
    EXPECT_EQ(outcome.code, 0) << outcome.out << outcome.err;
    return outcome.out;
  }

  /// Builds main.cpp against the exported folder, as a user's project would.
  void build_with_kernels(const std::string& languages, Words options = {}, const std::string& main = "main.cpp") {
    write("CMakeLists.txt",
          fmt::format("cmake_minimum_required(VERSION 3.20)\nproject(user {})\nadd_subdirectory(kernels)\n"
                      "add_executable(user {})\ntarget_link_libraries(user tiletune_kernels)\n",
                      languages, main));
    options.insert(options.begin(), {"cmake", "-B", "build"});
    succeed(options);
    succeed({"cmake", "--build", "build"});
  }
};

TEST_F(Exports, TheSameResultsGiveTheSameBytesInWhateverOrderTheyCame) {
  tune("matmul dtype=f16 m=100 n=200 k=300", {"matmul.wgmma", "matmul.mma"}, "a.db");
  tune("reduce fn=sum shape=9x99 axis=1", {"reduce.rows"}, "b.db");
  ASSERT_EQ(tiletune({"merge", "a.db", "b.db", "--db", "ab.db"}).code, 0);
  ASSERT_EQ(tiletune({"merge", "b.db", "a.db", "--db", "ba.db"}).code, 0);
  for (const std::string format : {"json", "csv", "sqlite", "header", "t4", "kernels"}) {
    const std::string first = exported(format, "first." + format, "ab.db");
    EXPECT_THAT(first, HasSubstr("reduce.rows")) << format;
    EXPECT_EQ(first, exported(format, "second." + format, "ba.db")) << format;
  }
}

TEST_F(Exports, NamesStayText) {
  const Words names = tune_hostile_names();
  const Json document = Json::parse(exported("json", "w.json"));
  exported("sqlite", "w.sqlite");
  SQLite::Database database(path("w.sqlite"));
  SQLite::Statement rows(database, "SELECT name FROM winners ORDER BY line");
  for (size_t index = 0; index < names.size(); ++index) {
    EXPECT_EQ(document["problems"][index]["name"], names[index]);
    ASSERT_TRUE(rows.executeStep());
    EXPECT_EQ(rows.getColumn(0).getString(), names[index]);
  }
  EXPECT_THAT(exported("csv", "w.csv"),
              testing::AllOf(HasSubstr("\n'=1+1,1,matmul"), HasSubstr("\n\"a\"\"b\",1,matmul")));
  exported("kernels", "kernels");
  succeed({"gcc", "-fsyntax-only", "-Wall", "-Werror", "-x", "c", "kernels/tiletune_kernels.h"});
  EXPECT_THAT(read("kernels/CMakeLists.txt"), HasSubstr("  script_b_id_injected.cu\n  1_1.cu\n  a_b.cu\n"));
}

TEST_F(Exports, ANameThatTwoShapesShareGoesToNeither) {
  tune("matmul name=up m=9 n=8 k=8", {"matmul.unit"});
  EXPECT_THAT(exported("kernels", "first"), HasSubstr("tiletune_up_launch"));
  tune("matmul name=UP m=8 n=8 k=8", {"matmul.unit"});
  exported("kernels", "second");
  EXPECT_THAT(read("second/tiletune_kernels.h"), testing::Not(HasSubstr("tiletune_up_launch")));
  EXPECT_EQ(std::distance(fs::directory_iterator(path("second")), {}), 4);
}

TEST_F(Exports, JsonFollowsThePublishedSchema) {
  if (!has("jsonschema")) {
    GTEST_SKIP() << "needs jsonschema";
  }
  tune("conv input=8x8 kernel=3x3 padding=1:0 in_channels=8 out_channels=8", {"conv.unit"});
  const std::string text = exported("json", "w.json");
  succeed({"jsonschema", "-i", "w.json", source_path("docs/export.schema.json")});
  write("w.json", replaced(text, "\"tiling\"", "\"tile\""));
  EXPECT_EQ(finish(start({"jsonschema", "-i", "w.json", source_path("docs/export.schema.json")})).code, 1);
}

TEST_F(Exports, T4HasEveryCandidateInMilliseconds) {
  MadeStore(path("tiletune.db"), gpu())
      .add(parse_problem_line("matmul name=p m=8 n=8 k=8"),
           {timed("s", "rows=4,depth=2", 250), {.strategy = "s", .tiling = "wide", .status = Status::wrong}});
  exported("t4", "t4");
  const Json file = Json::parse(read("t4/p-s-absent_gpu.json"));
  EXPECT_EQ(file["metadata"]["timeunit"], "milliseconds");
  EXPECT_EQ(file["results"][0]["configuration"], Json({{"rows", 4}, {"depth", 2}}));
  EXPECT_EQ(file["results"][0]["measurements"][0]["value"], 0.25);
  EXPECT_EQ(file["results"][0]["invalidity"], "correct");
  EXPECT_EQ(file["results"][1]["invalidity"], "correctness");
  EXPECT_EQ(file["results"][1]["correctness"], 0);
}

TEST_F(Exports, AFailedOneReplacesNothing) {
  tune("matmul m=8 n=8 k=8", {"matmul.unit"});
  write("project/CMakeLists.txt", "project(mine)");
  write("w.json", "earlier");
  EXPECT_THAT(tiletune({"export", "--format", "kernels", "-o", "project"}).err, HasSubstr("will not replace it"));
  EXPECT_EQ(std::distance(fs::directory_iterator(path("project")), {}), 1);
  EXPECT_EQ(tiletune({"export", "--strategy", "matmul.mma", "-o", "w.json"}).code, 2);
  EXPECT_EQ(read("w.json"), "earlier");
}

/// Statements that look the problem up in the header.
std::string as_header_lookup(const Problem& problem) {
  static const std::map<std::string, std::string> enums{{"dtype", "Dtype"},
                                                        {"out_dtype", "Dtype"},
                                                        {"pass", "Pass"},
                                                        {"layout", "Layout"},
                                                        {"weight_layout", "WeightLayout"},
                                                        {"fn", "Function"},
                                                        {"mode", "Mode"}};
  std::string code = fmt::format("{{ {:c}{} p;", std::toupper(problem.op.front()), problem.op.substr(1));
  for (const auto& [name, value] : problem.fields) {
    const size_t dot = name.find('.');
    const std::string operand = name.ends_with(".bias") ? "bias_vector" : name.substr(dot + 1);
    const std::string member = dot == std::string::npos ? name : operand + '.' + name.substr(0, dot);
    if (const auto* pairs = std::get_if<Pairs>(&value)) {
      code += "p.padding = {};";
      for (const auto& [before, after] : *pairs) {
        code += fmt::format("p.padding.push_back({}); p.padding_after.push_back({});", before, after);
      }
    } else if (const auto* items = std::get_if<Extents>(&value)) {
      code += fmt::format("p.{} = {{{}}};", member, fmt::join(*items, ","));
    } else {
      code += fmt::format("p.{} = {}{};", member, enums.contains(name) ? enums.at(name) + "::" : "", text_of(value));
    }
  }
  return code + " show(p); }\n";
}

/// The problem with its extents moved a little, which mostly keeps it in its bucket.
std::optional<Problem> neighbour_of(const Problem& problem, Dice& dice) {
  Fields fields = problem.fields;
  const auto moved = [&](int64_t extent) { return dice.one_in(2) ? extent : extent - dice.between(0, extent / 4); };
  for (const FieldRule& rule : operation_named(problem.op).fields) {
    if (const Value* value = rule.anchor_cap > 0 ? fields.find(rule.name) : nullptr; value != nullptr) {
      Extents items =
          std::holds_alternative<Extents>(*value) ? std::get<Extents>(*value) : Extents{std::get<int64_t>(*value)};
      std::ranges::transform(items, items.begin(), moved);
      fields.set(rule.name, items);
    }
  }
  return problem_if_valid(problem.op, fields);
}

TEST_F(Exports, TheHeaderAnswersAsTheCommandDoesOrNotAtAll) {
  std::vector<Problem> asked;
  Dice dice(2);
  for (int draw = 0; draw < 80; ++draw) {
    const Problem problem =
        draw == 0 ? parse_problem_line("conv dtype=f16 input=16x16 kernel=3x3 in_channels=128 out_channels=128")
                  : random_problem(operations()[draw % operations().size()], dice);
    // The later strategies are the choosier ones.
    Words strategies;
    std::ranges::transform(built_in_strategies(), std::inserter(strategies, strategies.begin()), &Strategy::name);
    std::ranges::reverse(strategies);
    tune(problem, strategies);
    asked.push_back(problem);
    for (int tries = 0; tries < (draw == 0 ? 40 : 5); ++tries) {
      asked.push_back(neighbour_of(problem, dice).value_or(problem));
    }
  }
  std::string lines;
  std::string code = R"(#include "tuned.hpp"
#include <cstdio>
using namespace tiletune::tuned;
template <class P> void show(const P& p) {
  const Answer a = find_database("Absent GPU")->lookup(p);
  a ? std::printf("%s %s %s\n", a.match == Match::exact ? "exact" : "bucket", a.strategy, a.tiling) : std::puts("none");
}
int main() {)";
  for (const Problem& problem : asked) {
    lines += problem.line + '\n';
    code += as_header_lookup(problem);
  }
  exported("header", "tuned.hpp");
  write("main.cpp", code + "}");
  succeed({"g++", "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", "main.cpp"});
  const std::string printed = succeed({"./a.out"});
  const std::vector<std::string_view> answers = split(printed, '\n');
  const Json expected = tiletune({"lookup", "-", "--format", "json"}, lines).json()["problems"];
  std::map<bool, int> buckets;
  for (size_t index = 0; index < asked.size(); ++index) {
    const std::string match = expected[index]["match"];
    const Json& best = expected[index]["best"];
    const bool is_silent = answers.at(index) == "none";
    if (!is_silent || match == "exact") {
      EXPECT_EQ(answers[index],
                fmt::format("{} {} {}", match, best["strategy"].get<std::string>(), best["tiling"].get<std::string>()))
          << asked[index].line;
    }
    buckets[is_silent] += match == "bucket" && !asked[index].has_custom_layout() ? 1 : 0;
  }
  EXPECT_GT(buckets[false], 50);
  EXPECT_LT(buckets[true], buckets[false] / 10);
}

TEST_F(Exports, KernelsTunedOnTheCpuRunInAUsersProgram) {
  ASSERT_EQ(tiletune({"run", "matmul name=product m=48 n=40 k=32",
                      "reduce name=top fn=topk k=2 with_indices=true shape=1x5000 axis=1", "--device", "cpu",
                      "--strategy", "matmul.packed", "--strategy", "reduce.topk_threshold"})
                .code,
            0);
  exported("kernels", "kernels");
  write("main.cpp", R"(#include <cstdio>
#include <cstdlib>
#include "tiletune_kernels.h"
alignas(256) float a[48 * 32], b[32 * 40], c[48 * 40], x[5000], y[64];
alignas(256) unsigned indices[2];
int main() {
  for (int i = 0; i < 48 * 32; ++i) a[i] = i / 32;
  for (int i = 0; i < 32 * 40; ++i) b[i] = i % 40;
  x[4321] = 9;
  x[77] = 5;
  void* workspace = std::aligned_alloc(256, (tiletune_product_workspace_bytes() + tiletune_top_workspace_bytes() + 256) & ~255);
  const int error = tiletune_product_launch(a, b, c, workspace, nullptr) | tiletune_top_launch(x, y, indices, workspace, nullptr);
  int wrong = 0;
  for (int i = 0; i < 48 * 40; ++i) wrong += c[i] != 32 * (i / 40) * (i % 40);
  std::printf("%d %d %g@%u %g@%u", error, wrong, y[0], indices[0], y[1], indices[1]);
})");
  build_with_kernels("CXX");
  EXPECT_EQ(succeed({"build/user"}), "0 0 9@4321 5@77");
}

TEST_F(Exports, KernelsTunedOnAGpuAreBuiltByNvccAndRun) {
  if (!has_stand_in()) {
    GTEST_SKIP() << "needs CUDA's headers";
  }
  // The rows of the first one's a are not aligned, so it is repacked. The second starts with a tensor map.
  tune("matmul name=ragged dtype=f16 out_dtype=f32 m=100 n=200 k=301", {"matmul.wgmma"});
  tune("matmul name=aligned dtype=f16 out_dtype=f32 m=100 n=200 k=304", {"matmul.wgmma"});
  exported("kernels", "kernels");
  write("main.cu", R"(#include <cuda_fp16.h>
#include <cstdio>
#include <thread>
#include <vector>
#include "tiletune_kernels.h"
template <class T> T* on_card(const std::vector<T>& values) {
  T* copy = nullptr;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyDefault);
  return copy;
}
int main() {
  for (const int k : {301, 304}) {
    std::vector<half> a(100 * k), b(k * 200);
    std::vector<float> c(100 * 200);
    for (int i = 0; i < 100 * k; ++i) a[i] = i / k;
    for (int i = 0; i < k * 200; ++i) b[i] = i % 200;
    void* workspace = on_card(std::vector<char>(tiletune_ragged_workspace_bytes() + tiletune_aligned_workspace_bytes()));
    void *left = on_card(a), *right = on_card(b), *product = on_card(c);
    int error = -1;
    // A new thread has no context.
    std::thread([&] { error = (k == 301 ? tiletune_ragged_launch : tiletune_aligned_launch)(left, right, product, workspace, nullptr); }).join();
    error |= cudaMemcpy(c.data(), product, c.size() * 4, cudaMemcpyDefault);
    int right_ones = 0;
    for (int i = 0; i < 100 * 200; ++i) right_ones += c[i] == k * (i / 200) * (i % 200);
    std::printf("%d %d ", error, right_ones);
  }
})");
  build_with_kernels("CXX CUDA",
                     {"-DCMAKE_CUDA_COMPILER=" + find_toolkit(false).nvcc.string(),
                      "-DCMAKE_CUDA_FLAGS=-no-compress -gencode=arch=compute_90a,code=compute_90a",
                      "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared", "-DCMAKE_SKIP_RPATH=ON"},
                     "main.cu");
  EXPECT_EQ(succeed(on_stand_in({"build/user"})), "0 20000 0 20000 ");
}

}  // namespace
}  // namespace tiletune
