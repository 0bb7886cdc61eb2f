#include <gmock/gmock.h>

#include <bit>

#include "catalogue/errors.hpp"
#include "catalogue/problem_lines.hpp"
#include "kernels/reduce/order.cuh"
#include "reference/reference.hpp"
#include "tests/support/devices.hpp"

namespace tiletune {
namespace {

using testing::ElementsAre;

std::vector<uint32_t> indices_of(const std::string& fields, const std::vector<float>& row) {
  const Problem problem = parse_problem_line(fmt::format("reduce shape={} axis=0 {}", row.size(), fields));
  std::vector<reference::Tensor> inputs;
  inputs.push_back(reference::generate(std::ssize(row), [&](int64_t index) { return row[index]; }));
  const reference::Tensor values =
      std::move(reference::reference_for(problem).compute(problem, {}, inputs).back().values);
  std::vector<uint32_t> indices(values.size());
  std::transform(values.data(), values.data() + values.size(), indices.begin(), std::bit_cast<uint32_t, float>);
  return indices;
}

TEST(Argmax, TiesGoToTheLowestIndexAndNegativeZeroTies) {
  EXPECT_THAT(indices_of("fn=argmax", {1, 3, 3}), ElementsAre(1));
  EXPECT_THAT(indices_of("fn=argmax", {-1, -0.0F, 0.0F}), ElementsAre(1));
  EXPECT_THAT(indices_of("fn=argmin", {1, 0.0F, -0.0F}), ElementsAre(1));
  EXPECT_THAT(indices_of("fn=argmax", {-INFINITY, -INFINITY}), ElementsAre(0));
}

TEST(Argmin, TheFirstNanWinsAsItDoesForArgmax) {
  EXPECT_THAT(indices_of("fn=argmin", {-INFINITY, NAN, -NAN}), ElementsAre(1));
  EXPECT_THAT(indices_of("fn=argmax", {INFINITY, -NAN, NAN}), ElementsAre(1));
}

TEST(TopK, IsSortedWithNanAboveAll) {
  EXPECT_THAT(indices_of("fn=argtopk k=6", {2, NAN, -0.0F, INFINITY, 2, 0.0F, NAN, -1}), ElementsAre(1, 6, 3, 0, 4, 2));
}

TEST(KernelOrder, KeysAndComparisonsAgreeOnEveryKindOfValue) {
  // In rising order, with those that tie together.
  const std::vector<std::pair<float, int>> ladder{{-INFINITY, 0}, {-1, 1}, {-0x1p-149F, 2}, {-0.0F, 3}, {0.0F, 3},
                                                  {0x1p-149F, 4}, {1, 5},  {INFINITY, 6},   {NAN, 7},   {-NAN, 7}};
  for (const auto& [a, a_rung] : ladder) {
    EXPECT_GT(reduce::key_of(a), reduce::no_key);
    EXPECT_THAT(reduce::value_of(reduce::key_of(a)), testing::NanSensitiveFloatEq(a));
    for (const auto& [b, b_rung] : ladder) {
      EXPECT_EQ(reduce::beats(a, b), a_rung > b_rung) << a << " " << b;
      EXPECT_EQ(reduce::key_of(a) > reduce::key_of(b), a_rung > b_rung) << a << " " << b;
    }
  }
}

TEST(Reduce, EachMistakeIsNamed) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"fn=topk k=6 shape=9x5 axis=-1", "k 6 is larger than the axis, which has 5 elements"},
      {"fn=topk shape=9x5 axis=1", "topk needs the field 'k'"},
      {"fn=sum k=2 shape=9x5 axis=1", "sum takes no k"},
      {"fn=sum shape=9x5 axis=2", "axis 2 is out of range for the shape 9x5; use -2 to 1"},
      {"fn=sum shape=9x5 axis=-3", "axis -3 is out of range"},
      {"fn=sum shape=1x1x1x1x1x1x1x1x1 axis=0", "may have up to 8"},
      {"fn=argmax shape=4294967297 axis=0", "u32 indices can number 4294967295 at most"},
      {"fn=mean with_indices=true shape=5 axis=0", "with_indices is for min, max and topk"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { parse_problem_line("reduce " + mistake.first); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(mistake.second)));
  }
}

TEST(TopK, AKTooLargeForSharedMemoryIsSortedInTheWorkspace) {
  const Selection selection{.strategies = {&built_in("reduce.topk_radix")}, .tiling = Tiling::parse("units=64")};
  EXPECT_EQ(check_on("emulator", "reduce fn=argtopk k=8200 shape=3x8201 axis=1", selection).count(Status::passed), 1);
}

}  // namespace
}  // namespace tiletune
