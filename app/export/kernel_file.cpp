#include "app/export/kernel_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/export/names.hpp"
#include "app/export/writers.hpp"
#include "catalogue/text.hpp"
#include "kernels/sources.hpp"

namespace tiletune::exports {
namespace {

constexpr size_t bytes_per_line = 24;

/// Puts the embedded files in the place of their includes, each once.
class Amalgam {
 public:
  /// Returns the text's own lines.
  std::string include_for(std::string_view text) {
    std::string own;
    for (Lines lines(text); lines.advance();) {
      const std::vector<std::string> names = included_names(lines.line());
      if (!names.empty() && names.front().starts_with("kernels/")) {
        include(names.front());
      } else if (lines.line() != "#pragma once") {
        own.append(lines.line()) += '\n';
      }
    }
    return own;
  }

  void include(const std::string& path) {
    if (included_.insert(path).second) {
      const std::string own = include_for(std::ranges::find(embedded_kernel_files(), path, &EmbeddedFile::path)->text);
      text_ += fmt::format("\n// {}\n\n{}\n", path, trimmed(own));
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::set<std::string> included_;
  std::string text_;
};

std::string pointer_to(const Address& address, const Problem& problem) {
  const std::string buffer = address.buffer == workspace_buffer ? "workspace" : problem.operands[address.buffer].name;
  return address.bytes == 0 ? buffer : fmt::format("static_cast<const char*>({}) + {}", buffer, address.bytes);
}

std::string definition_of(const std::string& name, const Argument& argument, const Problem& problem) {
  if (const auto* address = std::get_if<Address>(&argument)) {
    return fmt::format("  const void* const {} = {};\n", name, pointer_to(*address, problem));
  }
  if (const auto* map = std::get_if<TensorMapRecipe>(&argument)) {
    return fmt::format(
        "  CUtensorMap {0};\n"
        "  if (tiletune::shipped::encode_map(&{0}, {1}, {{{2}, {3}, {4}, {{{5}}}, {{{6}}}, {{{7}}}, {{{8}}}}}) != "
        "CUDA_SUCCESS) {{\n"
        "    return cudaErrorInvalidValue;\n  }}\n",
        name, pointer_to(map->base, problem), map->element_bytes, map->swizzle_bytes, map->box.size(),
        fmt::join(map->extents, ", "), fmt::join(map->stride_bytes, ", "), fmt::join(map->box, ", "),
        fmt::join(map->steps.empty() ? Extents(map->box.size(), 1) : map->steps, ", "));
  }
  std::string text = fmt::format("  alignas(16) static const unsigned char {}[] = {{", name);
  const auto& bytes = std::get<Bytes>(argument);
  for (size_t first = 0; first < bytes.size(); first += bytes_per_line) {
    text +=
        fmt::format("\n      {},",
                    fmt::join(std::span(bytes).subspan(first, std::min(bytes_per_line, bytes.size() - first)), ", "));
  }
  return text + "};\n";
}

/// The body of a function that makes this launch.
std::string launching(const Launch& launch, const Problem& problem) {
  std::string text;
  std::vector<std::string> addresses;
  for (const Argument& argument : launch.arguments) {
    const std::string name = fmt::format("argument_{}", addresses.size());
    text += definition_of(name, argument, problem);
    addresses.push_back('&' + name);
  }
  return text + fmt::format(
                    "  const void* arguments[] = {{{}}};\n  return tiletune::shipped::launch({}, {}, {}, {}, "
                    "arguments, stream);\n",
                    fmt::join(addresses, ", "), launch.kernel.entry, volume(launch.cubes), volume(launch.units),
                    launch.shared_bytes);
}

std::string description_of(const Winner& winner) {
  const Problem& problem = winner.standing.problem;
  std::string text = fmt::format("// {}: {}\n// {}, on {}\n", c_literal(problem.name), problem.line,
                                 winner.advice.result.candidate(), c_literal(winner.standing.device));
  for (const Operand& operand : problem.operands) {
    text += fmt::format(
        "//   {}: {} {}, strides {}{}\n", operand.name, name_of(operand.dtype), text_of(operand.shape),
        text_of(operand.strides),
        operand.offset == 0 ? "" : fmt::format(", starting {} elements past an aligned address", operand.offset));
  }
  return text;
}

}  // namespace

KernelFile kernel_file(const std::string& name, const Winner& winner) {
  const Problem& problem = winner.standing.problem;
  const DeviceInfo& device = winner.standing.environment->device;
  const Plan plan = winner.advice.plan_for(problem, device).value_or(Plan());
  std::string parameters;
  std::string arguments;
  for (const Operand& operand : problem.operands) {
    parameters += fmt::format("{}void* {}, ", operand.written ? "" : "const ", operand.name);
    arguments += operand.name + ", ";
  }
  parameters += "void* workspace, void* stream";

  Amalgam amalgam;
  amalgam.include(device.is_gpu() ? "kernels/shipped/launch_on_gpu.cuh" : "kernels/shipped/launch_on_cpu.cuh");
  std::string steps;
  std::string calls;
  for (size_t index = 0; index < plan.launches.size(); ++index) {
    const Launch& launch = plan.launches[index];
    steps += fmt::format("namespace step_{0} {{\n\n{1}\nint run({2}) {{\n{3}}}\n\n}}  // namespace step_{0}\n", index,
                         amalgam.include_for(launch.kernel.source), parameters, launching(launch, problem));
    calls += fmt::format("  if (const int error = step_{}::run({}workspace, stream)) {{\n    return error;\n  }}\n",
                         index, arguments);
  }

  const std::string description = description_of(winner);
  const std::string size = fmt::format("size_t tiletune_{}_workspace_bytes(void)", name);
  const std::string launch = fmt::format("int tiletune_{}_launch({})", name, parameters);
  return {
      .declarations = fmt::format("{}{};\n{};\n", description, size, launch),
      .source = fmt::format("// {} The functions to call are at the end.\n{}{}\nnamespace {{\n{}}}  // namespace\n\n"
                            "extern \"C\" {} {{ return {}; }}\n\nextern \"C\" {} {{\n{}  return 0;\n}}\n",
                            signature, description, amalgam.text(), steps, size, plan.workspace_bytes, launch, calls)};
}

}  // namespace tiletune::exports
