#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tuner/emulator/ptx/types.hpp"

// A PTX module as it is written, with its names resolved. What an instruction means is the decoder's business.
namespace tiletune::ptx {

struct Operand {
  enum class Kind : uint8_t {
    reg,       ///< `index` is in its function's registers. `name` is any selector, such as "b0".
    integer,   ///< `value`
    float32,   ///< `value` holds the bits,
    float64,   ///< as here.
    variable,  ///< `index` is in the module's variables, and `value` an offset.
    label,     ///< `index` is that of an instruction.
    name,      ///< A function, a special register or a call's prototype.
    sink,      ///< _
    vector,    ///< {a, b}
    pair,      ///< a|b
    list,      ///< (a, b), or the labels of a .branchtargets
    address,   ///< [a], where a register too may have an offset in `value`, and for a tensor [a, {coordinates}]
  };

  Kind kind = Kind::integer;
  bool negated = false;
  int index = 0;
  int64_t value = 0;
  std::string_view name;
  std::vector<Operand> items;
};

/// A line of source, or of the PTX itself where `file` is 0.
struct Location {
  int file = 0;
  int line = 0;
  int inlined_at = -1;  ///< An earlier location.
};

struct Instruction {
  std::string_view opcode;  ///< With its modifiers: "ld.global.u32".
  std::vector<Operand> operands;
  int guard = -1;  ///< A register.
  bool guard_negated = false;
  bool is_labelled = false;
  int location = 0;
  int line = 0;  ///< Of the PTX.
};

/// An address among a variable's initial values.
struct Relocation {
  int64_t offset = 0;
  int bytes = 0;
  int first_byte = 0;  ///< Of the address.
  bool generic = false;
  Operand target;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  int64_t bytes = 0;
  int element_bytes = 1;
  int alignment = 1;
  bool is_extern = false;
  bool is_opaque = false;  ///< A texture, a sampler or a surface.
  std::vector<std::byte> initial;
  std::vector<Relocation> relocations;
};

using Triple = std::array<int64_t, 3>;

/// What a kernel's directives demand of a launch.
struct LaunchBounds {
  std::optional<Triple> most_threads;
  std::optional<Triple> required_threads;
  std::optional<Triple> required_cluster;
  std::optional<int64_t> largest_cluster;
  bool needs_cluster = false;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool is_defined = false;
  std::vector<Operand> parameters;  ///< Variables, or for a device function also registers.
  std::vector<Operand> results;
  LaunchBounds bounds;
  std::vector<int> register_bits;  ///< 1 for a predicate.
  std::vector<Instruction> body;
};

struct Module {
  std::unique_ptr<const std::string> text;  ///< What all the views refer to.
  int target = 0;                           ///< 90 for sm_90 and for sm_90a,
  bool is_specific = false;                 ///< of which the second runs on no other architecture.
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::string_view, int> function_named;
  std::vector<Location> locations;
  std::map<int, std::string_view> files;
};

constexpr size_t largest_module = size_t{256} << 20;

/// Throws a Fault: `compile_error` if the text is malformed or past a limit, and `unverified` for a directive that
/// the emulator lacks.
Module parse(std::string text);

}  // namespace tiletune::ptx
