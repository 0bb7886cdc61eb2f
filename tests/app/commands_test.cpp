#include "app/formats/npy.hpp"
#include "tests/support/cli.hpp"

namespace tiletune {
namespace {

using testing::ElementsAre;

std::string npy(const std::string& description, const std::vector<float>& values) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(description.size()) + '\0' + description +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

class Eval : public Cli {
 protected:
  Eval() {
    write("a.npy", npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n", {1, 2, 3, 4, 5, 6}));
    write("b.npy", npy("{'descr': '<f4', 'fortran_order': True, 'shape': (1, 3, 2), }\n", {7, 9, 11, 8, 10, 12}));
  }

  [[nodiscard]] Outcome eval(const std::string& fields, Words more = {}) const {
    more.insert(more.begin(),
                {"eval", "matmul m=2 n=2 " + fields, "--in", "a=a.npy", "--in", "b=b.npy", "--out", "c=c.npy"});
    return tiletune(more);
  }

  [[nodiscard]] std::vector<float> result() const {
    const reference::Tensor values = read_npy(path("c.npy"), {.shape = {1, 2, 2}});
    return {values.data(), values.data() + values.size()};
  }
};

TEST_F(Eval, TheReferenceAndEachKindOfStrategyGiveTheTextbookProduct) {
  for (const Words& choice : {Words{}, Words{"--strategy", "matmul.unit"}, Words{"--strategy", "matmul.wgmma"}}) {
    std::filesystem::remove(path("c.npy"));
    ASSERT_EQ(eval("k=3 dtype=f16 trans_a=true strides.c=0x1x5", choice).code, 0);
    EXPECT_THAT(result(), ElementsAre(58, 64, 139, 154));
  }
  ASSERT_EQ(eval("k=3", {"--kernel", source_path("docs/examples/tiled.json")}).code, 0);
  EXPECT_THAT(result(), ElementsAre(58, 64, 139, 154));
  EXPECT_THAT(read("c.npy"), HasSubstr("{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2, 2,), }"));
}

TEST_F(Eval, FilesThatDoNotFitTheProblemAreRefused) {
  EXPECT_THAT(eval("k=4").err, HasSubstr("a.npy: has the shape 2x3, and a has 1x2x4"));
  EXPECT_THAT(eval("k=3 bias=true").err, HasSubstr("the input bias is missing"));
  EXPECT_THAT(eval("k=3 strides.a=0x0x1").err, HasSubstr("share a place, and their values differ"));
  write("a.npy", npy("{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }\n", std::vector<float>(12)));
  EXPECT_THAT(eval("k=3").err, HasSubstr("a.npy: holds '<f8' and not f32"));
  write("a.npy", npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n", {1}));
  EXPECT_EQ(eval("k=3").code, 2);
  EXPECT_FALSE(std::filesystem::exists(path("c.npy")));
}

TEST_F(Cli, ListFillsInDefaultsAndItsProblemsReadBack) {
  const Json listed =
      tiletune({"list", "-", "--format", "json"}, "\xEF\xBB\xBFmatmul name=x m=2 n=3 k=4 offset.c=1\r\n")
          .json()["problems"][0];
  EXPECT_EQ(listed["problem"],
            Json::parse(R"({"name": "x", "op": "matmul", "dtype": "f32", "out_dtype": "f32", "batch": 1,
      "m": 2, "n": 3, "k": 4, "trans_a": false, "trans_b": false, "bias": false, "row_align": 1, "count": 1,
      "strides": {"a": [8, 4, 1], "b": [12, 3, 1], "c": [6, 3, 1]}, "offset": {"a": 0, "b": 0, "c": 1}})"));
  EXPECT_EQ(tiletune({"list", "-", "--format", "json"}, Json::array({listed["problem"]}).dump()).json()["problems"][0],
            listed);
}

TEST_F(Cli, ListAloneShowsSuitesAndStrategiesAndDevicesSaysWhatIsThere) {
  EXPECT_THAT(tiletune({"list"}).out, testing::AllOf(HasSubstr("headline"), HasSubstr("matmul.wgmma")));
  EXPECT_THAT(tiletune({"devices"}).out,
              testing::AllOf(HasSubstr("emulator:sm_80"), HasSubstr("cuda"), HasSubstr("onednn")));
}

TEST_F(Cli, BadUsageExitsWithTwo) {
  for (const Words& arguments : {Words{}, Words{"rnu"}, Words{"run"}, Words{"run", "quick", "--seed", "-1"},
                                 Words{"run", "quick", "--timeout", "0"}, Words{"run", "quick", "--threads", "0"},
                                 Words{"list", "--format", "yaml"}, Words{"replay", "quick"}}) {
    EXPECT_EQ(tiletune(arguments).code, 2) << testing::PrintToString(arguments);
  }
  EXPECT_EQ(tiletune({"--help"}).code, 0);
}

}  // namespace
}  // namespace tiletune
