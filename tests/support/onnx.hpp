#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalogue/operand.hpp"

namespace tiletune {

struct OnnxTensor {
  Extents shape;
  std::vector<float> values;  ///< Integers are converted. Empty for any other type.
};

/// One of ONNX's published test cases that is a single operator.
struct OnnxCase {
  std::string name;
  std::string op;
  std::map<std::string, Extents> integers;
  std::map<std::string, std::string> words;  ///< All other attributes, with the text of those that are strings.
  std::vector<OnnxTensor> inputs;
  std::vector<OnnxTensor> outputs;

  [[nodiscard]] Extents list(const std::string& attribute, const Extents& fallback) const {
    return integers.contains(attribute) ? integers.at(attribute) : fallback;
  }
  [[nodiscard]] int64_t number(const std::string& attribute, int64_t fallback) const {
    return list(attribute, {fallback}).front();
  }
};

/// The cases of these operators in Debian's libonnx-testdata.
std::vector<OnnxCase> onnx_cases(const std::vector<std::string>& operators);

/// Runs the reference on these inputs, and expects these outputs.
void expect_reference(const std::string& line, const std::vector<OnnxTensor>& inputs,
                      const std::vector<OnnxTensor>& outputs);

}  // namespace tiletune
