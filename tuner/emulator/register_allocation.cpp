#include "tuner/emulator/register_allocation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tuner/result.hpp"

namespace tiletune::emulator {
namespace {

constexpr uint32_t largest_frame = 16 << 20;
constexpr uint32_t unplaced = UINT32_MAX;

struct Life {
  int block = -1;
  size_t last_use = 0;
  bool lasts = false;
};

template <class Visit>
void for_each_register(const ptx::Operand& operand, Visit& visit) {
  if (operand.kind == ptx::Operand::Kind::reg) {
    visit(operand.index);
  }
  for (const ptx::Operand& item : operand.items) {
    for_each_register(item, visit);
  }
}

/// Whether it writes all of its first operand, and reads none of it.
bool defines_first_operand(const ptx::Instruction& instruction) {
  constexpr std::array readers{"bar", "br", "call", "wgmma", "nanosleep", "stackrestore"};
  return instruction.guard < 0 && !instruction.operands.empty() &&
         instruction.operands.front().kind != ptx::Operand::Kind::address &&
         std::ranges::none_of(readers, [&](const char* name) { return instruction.opcode.starts_with(name); });
}

/// Calls `visit(register, is_defined)` for all that an instruction names, its sources first.
template <class Visit>
void for_each_mention(const ptx::Instruction& instruction, Visit visit) {
  if (instruction.guard >= 0) {
    visit(instruction.guard, false);
  }
  for (size_t i = instruction.operands.size(); i-- > 0;) {
    auto mention = [&](int index) { visit(index, i == 0 && defines_first_operand(instruction)); };
    for_each_register(instruction.operands[i], mention);
  }
}

std::vector<Life> lives_of(const ptx::Function& function) {
  std::vector<Life> lives(function.register_bits.size());
  auto keep = [&](int index) { lives[index].lasts = true; };
  for (const auto* list : {&function.parameters, &function.results}) {
    std::ranges::for_each(*list, [&](const ptx::Operand& operand) { for_each_register(operand, keep); });
  }
  int block = 0;
  for (size_t at = 0; at < function.body.size(); ++at) {
    block += function.body[at].is_labelled ? 1 : 0;
    for_each_mention(function.body[at], [&](int index, bool is_defined) {
      Life& life = lives[index];
      life = {
          .block = block, .last_use = at, .lasts = life.lasts || (life.block < 0 ? !is_defined : life.block != block)};
    });
  }
  return lives;
}

}  // namespace

std::vector<uint32_t> allocate_registers(const ptx::Function& function, Function& decoded) {
  const std::vector<Life> lives = lives_of(function);
  std::vector<uint32_t> offsets(lives.size(), unplaced);
  // The two widths never share a place, as their lanes would not line up.
  std::array<std::vector<uint32_t>, 2> free;
  const auto width = [&](size_t index) { return function.register_bits[index] > 32 ? 1 : 0; };
  const auto place = [&](size_t index) {
    if (std::vector<uint32_t>& spare = free[width(index)]; !spare.empty()) {
      offsets[index] = spare.back();
      spare.pop_back();
      return;
    }
    offsets[index] = decoded.register_bytes;
    decoded.register_bytes += Slot::narrow_bytes << width(index);
    if (decoded.register_bytes > largest_frame) {
      throw Fault(Status::compile_error, fmt::format("{} has over {} registers live at once", function.name,
                                                     largest_frame / Slot::narrow_bytes));
    }
  };
  for (size_t index = 0; index < lives.size(); ++index) {
    if (lives[index].lasts) {
      place(index);
    }
  }
  decoded.lasting_bytes = decoded.register_bytes;

  std::vector<bool> is_dead(lives.size());
  for (size_t at = 0; at < function.body.size(); ++at) {
    for_each_mention(function.body[at], [&](int index, bool /*is_defined*/) {
      if (offsets[index] == unplaced) {
        place(index);
      }
    });
    for_each_mention(function.body[at], [&](int index, bool /*is_defined*/) {
      if (!lives[index].lasts && lives[index].last_use == at && !is_dead[index]) {
        is_dead[index] = true;
        free[width(index)].push_back(offsets[index]);
      }
    });
  }
  return offsets;
}

}  // namespace tiletune::emulator
