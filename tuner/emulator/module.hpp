#pragma once

#include "tuner/emulator/kernel.hpp"

namespace tiletune::emulator {

/// A loaded PTX module, with its own variables.
class Module {
 public:
  /// Adds its global variables to `global` for as long as it lives. `cubin` may be empty. Throws a Fault.
  Module(std::string ptx, std::string_view cubin, Regions& global);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  [[nodiscard]] const ptx::Module& syntax() const { return syntax_; }
  /// Null if there is no such kernel.
  Kernel* kernel(std::string_view name);
  /// A global or constant variable, or null.
  Region* variable(std::string_view name);
  Regions& constants() { return constants_; }

  /// Of a global or constant variable in its own space, or of a function.
  [[nodiscard]] std::optional<uint64_t> address_of(const ptx::Operand& name) const;

  /// "gemm.cu:12", and where that was inlined. Lines of CUDA's and tiletune's own wrappers are left out.
  [[nodiscard]] std::string source_line(Site site) const;
  /// False only where two sites are known to be different places in the source.
  [[nodiscard]] bool may_be_same_place(Site first, Site second) const;

 private:
  void place_variables();
  void relocate(const ptx::Variable& variable, std::byte* bytes) const;

  ptx::Module syntax_;
  std::map<std::string, int, std::less<>> registers_;
  Regions& global_;
  Regions constants_;
  std::map<int, Region*> variables_;
  std::map<int, Kernel> kernels_;
};

/// What a variable is called in its source, for a name that may be mangled.
std::string source_name(std::string_view name);

}  // namespace tiletune::emulator
