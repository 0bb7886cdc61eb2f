#include "tests/support/stores.hpp"

namespace tiletune {
namespace {

using testing::Not;

class Reports : public Stores {
 protected:
  /// Three calls at twice the vendor library's speed, and one at half.
  void tune_model() {
    MadeStore store(path("tiletune.db"), gpu());
    const auto vendor = [](double us) {
      return Result{.strategy = "matmul.cublaslt", .tiling = "default", .vendor = true, .samples_us = {us}};
    };
    store.add(parse_problem_line("matmul name=often count=3 m=64 n=64 k=64"),
              {timed("matmul.unit", "rows=2", 10), timed("matmul.unit", "rows=4", 15), vendor(20)});
    store.add(parse_problem_line("matmul name=once m=512 n=512 k=512"), {timed("matmul.unit", "rows=2", 80),
                                                                         vendor(40),
                                                                         {.strategy = "matmul.mma",
                                                                          .tiling = "rows=8",
                                                                          .status = Status::wrong,
                                                                          .reason = "<i>3</i> are wrong",
                                                                          .reproduce = "tiletune check it"}});
  }

  /// The page without its scripts, once they have run.
  std::string rendered(const std::string& view) {
    EXPECT_EQ(tiletune({"report", "--format", "html", "-o", "r.html"}).code, 0);
    const Outcome outcome = finish(
        start({"chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--enable-logging=stderr",
               "--user-data-dir=" + path("profile"), "--dump-dom", "file://" + path("r.html") + '#' + view}));
    EXPECT_THAT(outcome.err, Not(HasSubstr(":CONSOLE")));
    return outcome.out.substr(0, outcome.out.find("<style>"));
  }
};

TEST_F(Reports, TotalsAreWeightedByCount) {
  tune_model();
  EXPECT_THAT(
      tiletune({"report"}).out,
      testing::EndsWith(
          "1.00x the vendor library over 2 problems (geometric mean).\n"
          "A step of 4 calls takes 110 us on the winners.\n"
          "Taking the winners where they are faster would save 30.0 us a step: 30% of the vendor library's 100 us.\n"));
}

TEST_F(Reports, CsvHasARowForEachCandidate) {
  tune_model();
  const std::string text = tiletune({"report", "--format", "csv"}).out;
  EXPECT_EQ(std::ranges::count(text, '\n'), 7);
  EXPECT_THAT(
      text,
      HasSubstr("\noften,3,matmul dtype=f32 m=64 n=64 k=64,Absent GPU,1,matmul.unit,rows=2,false,true,passed,10,"));
}

TEST_F(Reports, NamesStayTextInCsvMarkdownAndHtml) {
  tune_hostile_names();
  EXPECT_THAT(tiletune({"report", "--format", "csv"}).out,
              testing::AllOf(HasSubstr("\n'=1+1,"), Not(HasSubstr("\n="))));
  EXPECT_THAT(
      tiletune({"report", "--format", "markdown"}).out,
      testing::AllOf(HasSubstr("| &lt;/script>&lt;b id=injected> "), HasSubstr("| \\*/ "), HasSubstr("| x\\|y\\\\ ")));
  EXPECT_THAT(tiletune({"report", "--format", "html"}).out, Not(HasSubstr("<b id=injected>")));
}

TEST_F(Reports, ThePageDrawsSortsAndFiltersInABrowser) {
  if (!has("chromium")) {
    GTEST_SKIP() << "needs Chromium";
  }
  tune_model();
  tune_hostile_names();
  const std::string page = rendered("sort=time&open=often");
  for (const char* part :
       {"aria-label=\"Roofline\"", "aria-label=\"Speed-ups\"", "How each tunable of matmul.unit moves the time",
        "<pre>tiletune check it</pre>", "&lt;i&gt;3&lt;/i&gt; are wrong",
        "<td>&lt;/script&gt;&lt;b id=injected&gt;</td>", "<td>made up</td>"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_LT(page.find("<td>often</td>"), page.find("<td>once</td>"));
  const std::string narrowed = rendered("sort=time&order=descending&filter=MATMUL.unit+k%3D64");
  EXPECT_THAT(narrowed,
              testing::AllOf(HasSubstr(">1 of 9<"), HasSubstr("<td>often</td>"), Not(HasSubstr("<td>once</td>"))));
}

}  // namespace
}  // namespace tiletune
