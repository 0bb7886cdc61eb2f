#include "tests/support/onnx.hpp"

#include <gtest/gtest.h>
#include <onnx/onnx_pb.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "catalogue/problem_lines.hpp"
#include "catalogue/text.hpp"
#include "reference/reference.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;

template <class Message>
Message parsed(const fs::path& path) {
  Message message;
  EXPECT_TRUE(message.ParseFromString(read_file(path))) << path;
  return message;
}

template <class Stored>
std::vector<float> values_in(const std::string& bytes) {
  std::vector<Stored> stored(bytes.size() / sizeof(Stored));
  std::copy_n(bytes.data(), bytes.size(), reinterpret_cast<char*>(stored.data()));
  return {stored.begin(), stored.end()};
}

OnnxTensor converted(const onnx::TensorProto& tensor) {
  OnnxTensor result{.shape = {tensor.dims().begin(), tensor.dims().end()}};
  if (tensor.data_type() == onnx::TensorProto::FLOAT) {
    result.values = values_in<float>(tensor.raw_data());
  } else if (tensor.data_type() == onnx::TensorProto::INT64) {
    result.values = values_in<int64_t>(tensor.raw_data());
  }
  return result;
}

OnnxCase read_case(const fs::path& folder, const onnx::GraphProto& graph) {
  OnnxCase result{.name = folder.filename(), .op = graph.node(0).op_type()};
  for (const onnx::AttributeProto& attribute : graph.node(0).attribute()) {
    if (attribute.has_i() || attribute.ints_size() > 0) {
      result.integers[attribute.name()] =
          attribute.has_i() ? Extents{attribute.i()} : Extents(attribute.ints().begin(), attribute.ints().end());
    } else {
      result.words[attribute.name()] = attribute.s();
    }
  }
  for (const auto& [stem, tensors] : {std::pair{"input_", &result.inputs}, {"output_", &result.outputs}}) {
    const auto file = [&, stem = stem](size_t index) {
      return folder / "test_data_set_0" / (stem + std::to_string(index) + ".pb");
    };
    while (fs::exists(file(tensors->size()))) {
      tensors->push_back(converted(parsed<onnx::TensorProto>(file(tensors->size()))));
    }
  }
  std::ranges::transform(graph.initializer(), std::back_inserter(result.inputs), converted);
  return result;
}

}  // namespace

std::vector<OnnxCase> onnx_cases(const std::vector<std::string>& operators) {
  std::vector<OnnxCase> cases;
  for (const char* collection : {"node", "pytorch-converted"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(TILETUNE_ONNX_DATA) / collection)) {
      const auto model = parsed<onnx::ModelProto>(entry.path() / "model.onnx");
      if (model.graph().node_size() == 1 && std::ranges::count(operators, model.graph().node(0).op_type()) > 0) {
        cases.push_back(read_case(entry.path(), model.graph()));
      }
    }
  }
  return cases;
}

void expect_reference(const std::string& line, const std::vector<OnnxTensor>& inputs,
                      const std::vector<OnnxTensor>& outputs) {
  const Problem problem = parse_problem_line(line);
  std::vector<reference::Tensor> tensors;
  for (const OnnxTensor& input : inputs) {
    ASSERT_EQ(input.values.size(), problem.operands.at(tensors.size()).elements()) << line;
    tensors.push_back(
        reference::generate(std::ssize(input.values), [&](int64_t index) { return input.values[index]; }));
  }
  const std::vector<reference::Expected> results =
      reference::reference_for(problem).compute(problem, {.name = "uniform"}, tensors);
  ASSERT_EQ(results.size(), outputs.size()) << line;
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_index = problem.operands[inputs.size() + i].dtype == DType::u32;
    ASSERT_EQ(results[i].values.size(), outputs[i].values.size()) << line;
    for (int64_t index = 0; index < results[i].values.size(); ++index) {
      const float value = results[i].values[index];
      const float wanted = outputs[i].values[index];
      // The published outputs were computed in f32.
      ASSERT_NEAR(is_index ? static_cast<float>(std::bit_cast<uint32_t>(value)) : value, wanted,
                  1e-5 * (1 + std::abs(wanted)))
          << line;
    }
  }
}

}  // namespace tiletune
