#include "tests/support/planted.hpp"

#include "catalogue/text.hpp"

namespace tiletune {

Outcome Planted::gate(const std::string& kernel, const std::string& from, const std::string& to, const Words& more) {
  const std::string manifest = read_file(source_path("tests/kernels/sources/" + kernel + ".json"));
  const std::string file = Json::parse(manifest)["source"];
  const std::string source = read_file(source_path("tests/kernels/sources/" + file));
  const bool in_source = source.find(from) != std::string::npos;
  changed_line_ = 1 + std::ranges::count(source.substr(0, source.find(from)), '\n');
  write(file, in_source ? replaced(source, from, to) : source);
  write(kernel + ".json", in_source ? manifest : replaced(manifest, from, to));
  Words arguments{"check", "--kernel", kernel + ".json", "--format", "json"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return tiletune(arguments);
}

std::string Planted::at_change(const std::string& pattern) const {
  return pattern.find('@') == std::string::npos ? pattern : replaced(pattern, "@", std::to_string(changed_line_));
}

TEST_P(PlantedFaults, IsCaught) {
  const PlantedFault& fault = GetParam();
  const Outcome outcome = gate(fault.kernel, fault.from, fault.to);
  EXPECT_EQ(outcome.code, 1) << outcome.err;
  std::vector<std::string> reasons;
  std::ranges::transform(outcome.candidates(fault.status), std::back_inserter(reasons),
                         [](const Json& candidate) { return candidate["reason"].get<std::string>(); });
  EXPECT_THAT(reasons, testing::Contains(testing::ContainsRegex(at_change(fault.finding))))
      << outcome.out.substr(0, 1500);
}

}  // namespace tiletune
