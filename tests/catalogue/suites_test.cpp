#include <gmock/gmock.h>

#include "catalogue/sources.hpp"

namespace tiletune {
namespace {

struct Size {
  double weights = 0;
  double multiply_adds = 0;
};

Size size_of(const std::string& suite) {
  Size size;
  for (const Problem& problem : read_source(suite)) {
    // Attention's products are the batched ones, and have no weights.
    const bool has_weights = problem.op == "conv" || (problem.op == "matmul" && problem.fields.number("batch") == 1);
    size.weights += has_weights ? static_cast<double>(problem.count * problem.operands[1].elements()) : 0;
    size.multiply_adds += problem.op == "reduce" ? 0 : static_cast<double>(problem.count) * problem.flops / 2;
  }
  return size;
}

// The published counts of parameters include biases and normalisation, which are up to 1.5% of them.
TEST(Suites, ModelsHaveTheirPublishedParameters) {
  constexpr double llama_without_embedding = 8.03e9 - (128'256 * 4096);
  for (const auto& [suite, parameters] : std::map<std::string, double>{{"resnet50", 25.56e6},
                                                                       {"mobilenet-v2", 3.50e6},
                                                                       {"efficientnet-b4", 19.34e6},
                                                                       {"convnext-t", 28.59e6},
                                                                       {"unet", 31.03e6},
                                                                       {"whisper", 1550e6},
                                                                       {"llama3-8b-prefill", llama_without_embedding},
                                                                       {"llama3-8b-decode", llama_without_embedding}}) {
    EXPECT_NEAR(size_of(suite).weights / parameters, 0.9925, 0.0076) << suite;
  }
}

TEST(Suites, ImageModelsHaveTheirPublishedMultiplyAdds) {
  for (const auto& [suite, for_an_image] : std::map<std::string, double>{
           {"resnet50", 4.09e9}, {"mobilenet-v2", 0.30e9}, {"efficientnet-b4", 4.39e9}, {"convnext-t", 4.46e9}}) {
    EXPECT_NEAR(size_of(suite).multiply_adds / 32 / for_an_image, 1, 0.005) << suite;
  }
}

}  // namespace
}  // namespace tiletune
