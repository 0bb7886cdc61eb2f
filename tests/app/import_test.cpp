#include "catalogue/operation.hpp"
#include "catalogue/random_problems.hpp"
#include "tests/support/cli.hpp"

namespace tiletune {
namespace {

class Imports : public Cli {};

TEST_F(Imports, ACatalogueListsAsItsSourceDoes) {
  std::string text = "matmul m=1 n=1 k=1 count=7 name='a\"b </script> \\ \xC3\xA9'\n";
  Dice dice(5);
  for (int draw = 0; draw < 400; ++draw) {
    text += random_problem(operations()[draw % operations().size()], dice).line + '\n';
  }
  write("source.txt", text);
  ASSERT_EQ(tiletune({"import", "source.txt", "-o", "model.json"}).code, 0);
  EXPECT_EQ(tiletune({"list", "model.json", "--format", "json"}).json(),
            tiletune({"list", "source.txt", "--format", "json"}).json());
}

TEST_F(Imports, GzipAMarkAndSeveralFilesMergeAndSkipsDoNotFail) {
  write("a.csv", "\xEF\xBB\xBFGemmTunableOp_Half_NN,nn_8_4_16\nGemmTunableOp_double_NN,nn_8_4_16\n");
  ASSERT_EQ(finish(start({"gzip", "--keep", "a.csv"})).code, 0);
  const Outcome outcome = tiletune({"import", "a.csv", "a.csv.gz", "--set", "dtype=bf16"});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_EQ(outcome.out,
            "{\"problems\": [\n  "
            R"({"name": "matmul-4x8x16-bf16", "count": 2, "op": "matmul", "dtype": "bf16", "m": 4, "n": 8, "k": 16})"
            "\n]}\n");
  EXPECT_THAT(outcome.err, testing::StartsWith("4 entries: 1 taken, 1 merged, 2 skipped\n  skipped 2: the type is not "
                                               "f32, tf32, f16 or bf16 (first at a.csv:2"));
}

TEST_F(Imports, IncludesAreFoundBesideTheirFileAndMayNotLoop) {
  write("set/all", "--mb=3 --batch=one\n");
  write("set/one", "ic2oc2iw4kw1");
  write("loop", "--batch=loop");
  EXPECT_THAT(tiletune({"list", "set/all"}).out, HasSubstr("batch=3 input=4 in_channels=2"));
  const Outcome outcome = tiletune({"import", "loop"});
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("does a file include itself?"));
}

}  // namespace
}  // namespace tiletune
