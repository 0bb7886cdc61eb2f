#include <gmock/gmock.h>

#include "catalogue/problem_lines.hpp"
#include "kernels/tile/partitioning.cuh"
#include "kernels/tile/register_block.cuh"
#include "tests/support/devices.hpp"

namespace tiletune::tile {
namespace {

enum Axis : uint8_t { Position, Channel, Tap };

TEST(Partitioning, EveryLeafInsideIsTakenOnceAtAnyUnitCount) {
  constexpr auto cut = Partitioning<3>().leaf(Position, 2).leaf(Channel, 2).distributed(Channel, 6).planes(Position, 2);
  constexpr Space<3> space{7, 29, 11};
  ASSERT_EQ(cut.cube_count(space), 6);
  for (const int units : {1, 2, 4, 8, 16}) {
    std::map<std::pair<Index, Index>, int> taken;
    for (u32 cube = 0; cube < 6; ++cube) {
      arch::this_cube = {.index = cube, .count = 6, .units = 2 * units};
      cut.for_each_leaf(space, [&](const Point<3>& leaf) { ++taken[{leaf[Position], leaf[Channel]}]; });
    }
    EXPECT_EQ(taken.size(), 4 * 15);
    EXPECT_THAT(taken, testing::Each(testing::Pair(testing::_, 1)));
  }
}

TEST(RegisterBlock, AnAxisInBothOperandsMakesTheContractionDepthwise) {
  // Three positions of two channels, a window of three, stride two and one zero of padding on each side.
  const std::array<float, 6> image{1, 10, 2, 20, 3, 30};
  const std::array<float, 6> weights{1, 2, 3, 4, 5, 6};
  const auto channel = dimension(axis<Channel>(), 2, Extent<1>());
  const auto lhs = project(image.data(), dimension(axis<Position>(Extent(2)) + axis<Tap>(), 3, Extent(2), -1), channel);
  const auto rhs = project(weights.data(), dimension(axis<Tap>(), 3, Extent(2)), channel);
  RegisterBlock<Position, 2, Channel, 1, 2> block;
  block.contract<1, Tap>(lhs, rhs, Point<3>{}, Point<3>{0, 0, 3});
  std::array<float, 4> sums{};
  block.save_to(sums.data());
  EXPECT_THAT(sums, testing::ElementsAre(13, 160, 11, 160));
}

TEST(Projection, AClampedAxisRepeatsItsEdges) {
  const std::array<float, 3> values{4, 5, 6};
  const auto view = project(values.data(), dimension<Boundary::clamp>(axis<0>(), 3, Extent<1>(), -2));
  const Line<float, 4> line = view.load<0, 4, false>(Point<1>{0});
  const float past_the_end = view.load<0, 1, false>(Point<1>{9}).at[0];
  EXPECT_THAT((std::array{line.at[0], line.at[1], line.at[2], line.at[3], past_the_end}),
              testing::ElementsAre(4, 4, 4, 5, 6));
}

TEST(DistributedLevel, OneCompiledKernelIsRightAtOneToSixteenUnits) {
  const Strategy& unit = built_in("matmul.unit");
  for (const auto& [line, blocks] : {std::pair{"matmul m=8 n=48 k=12", 12}, {"matmul m=7 n=29 k=11", 6}}) {
    const Selection selection{.strategies = {&unit},
                              .tiling = Tiling::parse(fmt::format("rows=2,line=2,across={}", blocks))};
    for (const char* device : {"cpu", "emulator"}) {
      const Standing standing = check_on(device, line, selection);
      EXPECT_EQ(standing.results.size(), 5);
      EXPECT_EQ(standing.count(Status::passed), 5) << line << " on " << device;
    }
    std::set<std::string> sources;
    std::set<int64_t> widths;
    for (const Candidate& candidate : list_candidates(parse_problem_line(line), absent_gpu(90), selection)) {
      const Launch launch = candidate.plan.value_or(Plan()).launches.at(0);
      sources.insert(launch.kernel.source);
      widths.insert(launch.units[0] / 2);
    }
    EXPECT_EQ(sources.size(), 1);
    EXPECT_THAT(widths, testing::ElementsAre(1, 2, 4, 8, 16));
  }
}

}  // namespace
}  // namespace tiletune::tile
