#include <algorithm>

#include "catalogue/errors.hpp"
#include "kernels/arch/target.cuh"
#include "tuner/emulator/decoder.hpp"
#include "tuner/emulator/instructions/special_registers.hpp"
#include "tuner/emulator/module.hpp"
#include "tuner/emulator/ptx/constants.hpp"
#include "tuner/emulator/warp.hpp"

// The half of the decoder that turns operands into slots.
namespace tiletune::emulator {
namespace {

using Kind = ptx::Operand::Kind;

constexpr int64_t most_local_bytes = 512 << 10;
constexpr int64_t local_gap = 64;

}  // namespace

const ptx::Operand& Decoder::operand(size_t index) {
  if (index >= operand_count()) {
    reject("an operand is missing");
  }
  operands_taken_[index] = true;
  return instruction_->operands[index];
}

int64_t Decoder::constant(size_t index) {
  if (operand(index).kind != Kind::integer) {
    reject(fmt::format("operand {} must be a constant", index + 1));
  }
  return operand(index).value;
}

Slot Decoder::register_slot(const ptx::Operand& operand, const Type& type, bool may_be_wider) const {
  const int bits = source_.register_bits[operand.index];
  if (type.bits > 64 || (bits == 1) != (type == ptx::pred) ||
      (bits > 32 ? type.bits <= 32 && !may_be_wider : type.bits > 32)) {
    reject(
        fmt::format("a register of {} bits stands where one of {} is needed", bits, type == ptx::pred ? 1 : type.bits));
  }
  if (!operand.name.empty()) {
    lack(fmt::format("{} with the selector .{}", instruction_->opcode, operand.name));
  }
  return {.offset = register_offsets_[operand.index], .bits = static_cast<uint8_t>(type.bits), .is_wide = bits > 32};
}

Slot Decoder::constant_slot(uint64_t value, bool is_wide) {
  std::vector<uint64_t>& constants = function_.constants;
  const auto [place, is_new] = constant_offsets_.try_emplace({value, is_wide}, constants.size() * sizeof(uint64_t));
  if (is_new) {
    const uint64_t low = value & UINT32_MAX;
    constants.insert(constants.end(), is_wide ? warp_size : warp_size / 2, is_wide ? value : low | (low << 32));
  }
  return {.offset = place->second, .bank = 1, .is_wide = is_wide};
}

Slot Decoder::scratch(bool is_wide) {
  const int width = is_wide ? 1 : 0;
  if (scratch_used_[width] == scratch_offsets_[width].size()) {
    scratch_offsets_[width].push_back(function_.register_bytes);
    function_.register_bytes += Slot::narrow_bytes << width;
  }
  return {.offset = scratch_offsets_[width][scratch_used_[width]++],
          .bits = static_cast<uint8_t>(32 << width),
          .is_wide = is_wide};
}

Slot Decoder::computed(bool is_wide, std::function<uint64_t(const Warp&, int)> value, const Slot* from) {
  const Slot slot = scratch(is_wide);
  add_step(
      [slot, value = std::move(value)](Warp& warp) {
        for (const int lane : Lanes{warp.active()}) {
          warp.set(slot, lane, value(warp, lane));
        }
      },
      {}, std::span(from, from != nullptr ? 1 : 0), std::span(&slot, 1));
  return slot;
}

const Region& Decoder::local_variable(int index) {
  const Region*& region = locals_[index];
  if (region == nullptr) {
    const ptx::Variable& variable = kernel_.module().syntax().variables[index];
    const int64_t offset = round_up(function_.local_bytes + local_gap, variable.alignment);
    if (offset + variable.bytes > most_local_bytes) {
      reject(fmt::format("the function has over {} KiB of local memory", most_local_bytes >> 10));
    }
    function_.local_bytes = static_cast<uint32_t>(offset + variable.bytes);
    region = &function_.locals.add({.name = variable.space == Space::local ? "local memory" : "a call's parameter",
                                    .space = Space::local,
                                    .address = static_cast<uint64_t>(offset),
                                    .size = static_cast<size_t>(variable.bytes)});
  }
  return *region;
}

Slot Decoder::address_slot(const ptx::Operand& name, bool is_wide, bool is_generic) {
  const Module& module = kernel_.module();
  if (name.kind == Kind::name) {
    if (const std::optional<uint64_t> function = module.address_of(name)) {
      return constant_slot(*function, is_wide);
    }
    const SpecialRegister special = special_register(name.name);
    if (!special && !name.name.starts_with('%')) {
      reject(fmt::format("{} is not declared", excerpt(name.name)));
    }
    if (!special) {
      lack(name.name);
    }
    return computed(is_wide, special);
  }
  const ptx::Variable& variable = module.syntax().variables[name.index];
  const std::optional<uint64_t> placed =
      kernel_.address_of(name.index) ? kernel_.address_of(name.index) : module.address_of(name);
  if (placed) {
    return constant_slot(*placed + name.value + (is_generic ? window_of(variable.space) : 0), is_wide);
  }
  if (variable.is_opaque || (variable.space != Space::local && variable.space != Space::parameter)) {
    lack(fmt::format("{}, which is a texture, a surface or another module's variable", variable.name));
  }
  const uint64_t offset = local_variable(name.index).address + name.value + (is_generic ? window_of(Space::local) : 0);
  return computed(is_wide, [offset](const Warp& warp, int /*lane*/) { return warp.frame().local_address() + offset; });
}

Slot Decoder::source(const ptx::Operand& operand, const Type& type, Role role, bool may_be_wider) {
  const bool is_wide = type.bits > 32;
  Slot slot;
  if (operand.kind == Kind::reg) {
    slot = register_slot(operand, type, may_be_wider);
    require(!operand.negated || type == ptx::pred);
    if (operand.negated || operand.value != 0) {
      const uint64_t flipped = operand.negated ? UINT32_MAX : 0;
      slot = computed(
          slot.is_wide,
          [from = slot, flipped, added = operand.value](const Warp& warp, int lane) {
            return (warp.get(from, lane) ^ flipped) + added;
          },
          &slot);
    }
  } else if (operand.kind == Kind::integer || operand.kind == Kind::float32 || operand.kind == Kind::float64) {
    slot = constant_slot(ptx::bits_as(operand, type), is_wide);
  } else if (operand.kind == Kind::variable || operand.kind == Kind::name) {
    slot = address_slot(operand, is_wide, false);
  } else if (operand.kind == Kind::vector && operand.items.size() == 1) {
    return source(operand.items.front(), type, role, may_be_wider);
  } else {
    reject("a source must be a register, a constant or a name");
  }
  slot.bits = static_cast<uint8_t>(type.bits);
  slot.role = role;
  slot.bank += role == Role::data ? 0 : 2;
  return sources_.emplace_back(slot);
}

Slot Decoder::result(const ptx::Operand& operand, const Type& type, bool may_be_wider) {
  if (operand.kind == Kind::vector && operand.items.size() == 1) {
    return result(operand.items.front(), type, may_be_wider);
  }
  if (operand.kind != Kind::reg && operand.kind != Kind::sink) {
    reject("a destination must be a register");
  }
  return results_.emplace_back(operand.kind == Kind::reg ? register_slot(operand, type, may_be_wider)
                                                         : scratch(type.bits > 32));
}

std::span<const ptx::Operand> Decoder::elements(size_t index, size_t count) {
  const ptx::Operand& whole = operand(index);
  const std::span<const ptx::Operand> items = whole.kind == Kind::vector ? whole.items : std::span(&whole, 1);
  if (items.size() != count) {
    reject(fmt::format("operand {} must have {} elements", index + 1, count));
  }
  return items;
}

std::vector<Slot> Decoder::sources(size_t index, size_t count, const Type& type, Role role) {
  std::vector<Slot> slots;
  for (const ptx::Operand& element : elements(index, count)) {
    slots.push_back(source(element, type, role));
  }
  return slots;
}

std::vector<Slot> Decoder::results(size_t index, size_t count, const Type& type) {
  std::vector<Slot> slots;
  for (const ptx::Operand& element : elements(index, count)) {
    slots.push_back(result(element, type));
  }
  return slots;
}

std::pair<Slot, Slot> Decoder::result_pair(size_t index, const Type& first) {
  const ptx::Operand& whole = operand(index);
  const bool has_both = whole.kind == Kind::pair;
  return {result(has_both ? whole.items[0] : whole, first),
          result(has_both ? whole.items[1] : ptx::Operand{.kind = Kind::sink}, ptx::pred)};
}

Address Decoder::address(const ptx::Operand& operand, Space space) {
  const bool is_indexed_variable = operand.kind == Kind::variable;
  if (operand.kind != Kind::address && !is_indexed_variable) {
    reject("an address must stand in brackets");
  }
  ptx::Operand base = is_indexed_variable ? operand : operand.items.front();
  if (base.kind == Kind::variable) {
    Slot slot = address_slot(base, true, space == Space::generic);
    slot.bits = 64;
    return {.base = slot, .space = space};
  }
  const int64_t offset = std::exchange(base.value, 0);
  const bool is_narrow = base.kind == Kind::reg && source_.register_bits[base.index] <= 32;
  return {.base = source(base, is_narrow ? ptx::b32 : ptx::b64, Role::address), .offset = offset, .space = space};
}

std::vector<Parameter> Decoder::parameters(std::span<const ptx::Operand> operands, bool are_written) {
  std::vector<Parameter> list;
  for (const ptx::Operand& operand : operands) {
    if (operand.kind == Kind::variable) {
      list.push_back({.variable = &local_variable(operand.index)});
    } else if (operand.kind == Kind::vector) {
      std::ranges::copy(parameters(operand.items, are_written), std::back_inserter(list));
    } else {
      const int bits = operand.kind == Kind::reg ? source_.register_bits[operand.index] : 64;
      const Type type = bits == 1 ? ptx::pred : ptx::untyped(bits);
      list.push_back({.slot = are_written ? result(operand, type) : source(operand, type)});
    }
  }
  return list;
}

}  // namespace tiletune::emulator
