#include "tuner/emulator/module.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "kernels/arch/target.cuh"
#include "tuner/emulator/ptx/cubin.hpp"
#include "tuner/result.hpp"

namespace tiletune::emulator {
namespace {

namespace fs = std::filesystem;

// Variables lie this far apart, so that an overrun lands in a gap. No alignment is larger.
constexpr int64_t gap = 1 << 16;
constexpr int64_t most_constant_bytes = 64 << 10;
constexpr int64_t most_global_bytes = int64_t{64} << 30;

bool is_placed(const ptx::Variable& variable) {
  return (variable.space == Space::global || variable.space == Space::constant) && !variable.is_extern &&
         !variable.is_opaque;
}

/// Whether a file is one of CUDA's headers or of tiletune's instruction wrappers.
bool is_library(fs::path file) {
  if (file.parent_path().string().ends_with("kernels/arch")) {
    return true;
  }
  for (std::error_code ignored; file.has_relative_path();) {
    file = file.parent_path();
    if (fs::exists(file / "cuda_runtime.h", ignored)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string source_name(std::string_view name) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      name.starts_with("_Z") ? abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  const std::string_view whole = plain ? plain.get() : name;
  return std::string(whole.substr(whole.rfind(':') + 1));
}

Module::Module(std::string ptx, std::string_view cubin, Regions& global)
    : syntax_(ptx::parse(std::move(ptx))), global_(global) {
  if (!cubin.empty()) {
    registers_ = ptx::registers_in(cubin);
  }
  place_variables();
}

Module::~Module() {
  for (const auto& [index, region] : variables_) {
    if (region->space == Space::global) {
      global_.remove(region->address);
    }
  }
}

void Module::place_variables() {
  int64_t span = gap;
  int64_t constant_bytes = 0;
  for (const ptx::Variable& variable : syntax_.variables) {
    span += is_placed(variable) ? round_up(variable.bytes, gap) + gap : 0;
    constant_bytes += is_placed(variable) && variable.space == Space::constant ? variable.bytes : 0;
    if (span > most_global_bytes || constant_bytes > most_constant_bytes) {
      throw Fault(Status::compile_error,
                  fmt::format("has more than {} KiB of constant variables, or {} GiB of global ones with their gaps",
                              most_constant_bytes >> 10, most_global_bytes >> 30));
    }
  }
  const Memory storage = map_private(span);
  std::byte* next = storage.get() + (-reinterpret_cast<uintptr_t>(storage.get()) % gap);
  uint64_t next_constant = gap;
  for (int index = 0; index < std::ssize(syntax_.variables); ++index) {
    const ptx::Variable& variable = syntax_.variables[index];
    if (!is_placed(variable)) {
      continue;
    }
    const bool is_constant = variable.space == Space::constant;
    std::ranges::copy(variable.initial, next);
    variables_[index] = &(is_constant ? constants_ : global_)
                             .add({.name = "the variable " + source_name(variable.name),
                                   .space = variable.space,
                                   .address = is_constant ? next_constant : reinterpret_cast<uintptr_t>(next),
                                   .size = static_cast<size_t>(variable.bytes),
                                   .bytes = next,
                                   .writable = !is_constant,
                                   .storage = storage});
    next += round_up(variable.bytes, gap) + gap;
    next_constant += is_constant ? round_up(variable.bytes, 4096) + 4096 : 0;
  }
  for (const auto& [index, region] : variables_) {
    relocate(syntax_.variables[index], region->bytes);
  }
}

void Module::relocate(const ptx::Variable& variable, std::byte* bytes) const {
  for (const ptx::Relocation& relocation : variable.relocations) {
    const ptx::Operand& target = relocation.target;
    const bool moves_to_window = relocation.generic && target.kind == ptx::Operand::Kind::variable;
    // What another module would define stays null.
    const uint64_t address = address_of(target).value_or(0) + target.value +
                             (moves_to_window ? window_of(syntax_.variables[target.index].space) : 0);
    const uint64_t part = address >> (8 * relocation.first_byte);
    std::memcpy(bytes + relocation.offset, &part, relocation.bytes);
  }
}

std::optional<uint64_t> Module::address_of(const ptx::Operand& name) const {
  if (name.kind == ptx::Operand::Kind::variable) {
    const auto found = variables_.find(name.index);
    return found != variables_.end() ? std::optional(found->second->address) : std::nullopt;
  }
  const auto found = syntax_.function_named.find(name.name);
  return found != syntax_.function_named.end() ? std::optional(code_window + found->second) : std::nullopt;
}

Kernel* Module::kernel(std::string_view name) {
  const auto found = syntax_.function_named.find(name);
  if (found == syntax_.function_named.end() || !syntax_.functions[found->second].is_kernel ||
      !syntax_.functions[found->second].is_defined) {
    return nullptr;
  }
  const auto registers = registers_.find(name);
  return &kernels_
              .try_emplace(found->second, *this, found->second, registers != registers_.end() ? registers->second : 0)
              .first->second;
}

Region* Module::variable(std::string_view name) {
  const auto found =
      std::ranges::find_if(variables_, [&](const auto& entry) { return syntax_.variables[entry.first].name == name; });
  return found != variables_.end() ? found->second : nullptr;
}

std::string Module::source_line(Site site) const {
  std::vector<std::string> lines;
  std::string outermost;
  for (int index = static_cast<int>(site); index >= 0; index = syntax_.locations[index].inlined_at) {
    const ptx::Location& location = syntax_.locations[index];
    const auto file = syntax_.files.find(location.file);
    if (file == syntax_.files.end()) {
      return fmt::format("line {} of the PTX", location.line);
    }
    outermost = fmt::format("{}:{}", fs::path(file->second).filename().string(), location.line);
    if (!is_library(file->second) && (lines.empty() || lines.back() != outermost)) {
      lines.push_back(outermost);
    }
  }
  if (lines.size() < 2) {
    return lines.empty() ? outermost : lines.front();
  }
  return fmt::format("{} (inlined at {})", lines.front(), fmt::join(lines.begin() + 1, lines.end(), ", "));
}

bool Module::may_be_same_place(Site first, Site second) const {
  int left = static_cast<int>(first);
  int right = static_cast<int>(second);
  while (left != right && left >= 0 && right >= 0) {
    const ptx::Location& one = syntax_.locations[left];
    const ptx::Location& other = syntax_.locations[right];
    // A compiler gives line 0 to what it has merged from several.
    if (one.file == 0 || one.line == 0 || other.line == 0) {
      return true;
    }
    if (one.file != other.file || one.line != other.line) {
      return false;
    }
    left = one.inlined_at;
    right = other.inlined_at;
  }
  return true;
}

}  // namespace tiletune::emulator
