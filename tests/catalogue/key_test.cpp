#include "catalogue/key.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "catalogue/operation.hpp"
#include "catalogue/problem_lines.hpp"
#include "catalogue/random_problems.hpp"

namespace tiletune {
namespace {

std::string key_of(const std::string& line) { return key_text(parse_problem_line(line)); }

std::string resize_key(const char* input, int channels, const char* output,
                       const char* more = "mode=bilinear align_corners=true") {
  return key_of(fmt::format("interpolate input={} channels={} output={} {}", input, channels, output, more));
}

TEST(Key, ExtentsWithinOnePowerOfTwoShareABucket) {
  const std::string key = resize_key("69x70", 69, "130x129");
  EXPECT_EQ(key, resize_key("70x76", 76, "140x140"));
  EXPECT_EQ(key, resize_key("88x96", 96, "192x192"));
  EXPECT_EQ(key, resize_key("128x128", 128, "256x256"));
  EXPECT_EQ(
      key,
      "interpolate dtype=f32 out_dtype=f32 pass=fwd mode=bilinear align_corners=true batch=1 input=128x128 "
      "output=256x256 channels=128 layout=channels_last row_align=1 channels_pow2_factor=4 channels_stride_factor=9");
}

TEST(Key, EachInputOfAnInterpolationKernelChangesIt) {
  const std::set keys{resize_key("64x64", 64, "128x128"),
                      resize_key("128x64", 64, "128x128"),
                      resize_key("64x128", 64, "128x128"),
                      resize_key("64x64", 64, "64x128"),
                      resize_key("64x64", 64, "128x64"),
                      resize_key("64x64", 128, "128x128"),
                      resize_key("64x64", 64, "128x128", "mode=bilinear"),
                      resize_key("64x64", 64, "128x128", "mode=bicubic align_corners=true"),
                      resize_key("64x64", 64, "128x128", "mode=bilinear align_corners=true dtype=f16")};
  EXPECT_EQ(keys.size(), 9);
}

TEST(Key, InterpolationsExtentsAndFactorsHaveCaps) {
  EXPECT_THAT(resize_key("8193x4097", 5000, "4096x70000"),
              testing::EndsWith("input=8192x8192 output=4096x8192 channels=4096 layout=channels_last row_align=1 "
                                "channels_pow2_factor=4 channels_stride_factor=10"));
  EXPECT_THAT(resize_key("1x1", 3, "1x1", "mode=nearest dtype=f16"),
              testing::EndsWith("channels_pow2_factor=2 channels_stride_factor=3"));
}

TEST(Key, AnchorsAreExactBeyondThePrecisionOfAFloat) {
  EXPECT_EQ(anchor((1 << 29) + 1, length_cap), 1 << 30);
  EXPECT_EQ(anchor(1 << 29, length_cap), 1 << 29);
  EXPECT_EQ(anchor(1, length_cap), 1);
}

TEST(Key, DepthwiseLayersNeverShareOneWithGroupedOnes) {
  EXPECT_NE(key_of("conv input=8 kernel=3 in_channels=128 out_channels=128 groups=128"),
            key_of("conv input=8 kernel=3 in_channels=130 out_channels=130 groups=65"));
}

/// Other values that a field could have, by its kind alone.
std::vector<Value> changes_of(const Value& value, const std::vector<std::string>& choices) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return {*number + 1, *number * 2, *number * 64};
  }
  if (const auto* items = std::get_if<Extents>(&value)) {
    Extents longer = *items;
    std::ranges::for_each(longer, [](int64_t& item) { item *= 2; });
    return {longer};
  }
  if (const auto* pairs = std::get_if<Pairs>(&value)) {
    return {Pairs(pairs->size(), {5, 6})};
  }
  return choices.empty() ? std::vector<Value>{!std::get<bool>(value)}
                         : std::vector<Value>(choices.begin(), choices.end());
}

std::optional<Value> value_in(const Problem& problem, const std::string& field) {
  const int operand = problem.operand_index(field.substr(field.find('.') + 1));
  if (field.find('.') != std::string::npos && operand >= 0) {
    return field.starts_with("strides") ? Value(problem.operands[operand].strides)
                                        : Value(problem.operands[operand].offset);
  }
  return problem.fields.find(field) != nullptr ? std::optional(*problem.fields.find(field)) : std::nullopt;
}

/// Whether the key differs in this very field, and not only in others that follow from it.
bool shows_in_key(const Problem& problem, const std::string& field, const std::vector<std::string>& choices) {
  const std::optional<Value> value = value_in(problem, field);
  const auto part = [&](const Problem& one) {
    const Fields key = anchored_key(one);
    return key.find(field) != nullptr ? text_of(*key.find(field)) : "";
  };
  return value && std::ranges::any_of(changes_of(*value, choices), [&](const Value& other) {
           Fields fields = problem.fields;
           fields.set(field, other);
           const std::optional<Problem> changed = problem_if_valid(problem.op, fields);
           return changed && part(*changed) != part(problem);
         });
}

TEST(Key, EveryFieldButNameAndCountChangesIt) {
  for (const Operation& operation : operations()) {
    std::vector<std::string> unseen = field_names(operation);
    Dice dice(1);
    for (int draw = 0; draw < 100; ++draw) {
      const Problem problem = random_problem(operation, dice);
      ASSERT_TRUE(key_text(problem).starts_with(operation.name + ' '));
      ASSERT_EQ(key_of(problem.line + " name=other count=3"), key_text(problem));
      std::erase_if(unseen, [&](const std::string& field) {
        const std::vector<FieldRule>& rules = field_rules(operation);
        const auto rule = std::ranges::find(rules, field, &FieldRule::name);
        return field == "op" ||
               shows_in_key(problem, field, rule != rules.end() ? rule->choices : std::vector<std::string>());
      });
    }
    EXPECT_THAT(unseen, testing::ElementsAre("name", "count")) << operation.name;
  }
}

}  // namespace
}  // namespace tiletune
