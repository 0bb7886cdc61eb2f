#include "tuner/emulator/sanitizer/polling.hpp"

#include <algorithm>
#include <set>

namespace tiletune::emulator {
namespace {

using Kind = ptx::Operand::Kind;

/// A loop that only waits is short.
constexpr size_t longest_loop = 64;

void collect_registers(const ptx::Operand& operand, std::set<int>& registers) {
  if (operand.kind == Kind::reg) {
    registers.insert(operand.index);
  }
  std::ranges::for_each(operand.items, [&](const ptx::Operand& item) { collect_registers(item, registers); });
}

std::set<int> written_by(const ptx::Instruction& instruction) {
  std::set<int> registers;
  if (!instruction.operands.empty() && instruction.operands.front().kind != Kind::address) {
    collect_registers(instruction.operands.front(), registers);
  }
  return registers;
}

bool reads_any(const ptx::Instruction& instruction, const std::set<int>& registers) {
  std::set<int> read;
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    collect_registers(instruction.operands[i], read);
  }
  return std::ranges::any_of(read, [&](int index) { return registers.contains(index); });
}

std::optional<size_t> target_of(const ptx::Instruction& instruction) {
  const bool branches = instruction.opcode.starts_with("bra") && !instruction.operands.empty() &&
                        instruction.operands.back().kind == Kind::label;
  return branches ? std::optional<size_t>(instruction.operands.back().index) : std::nullopt;
}

bool decides_loop(const std::vector<ptx::Instruction>& body, size_t load, size_t first, size_t last) {
  // Registers that differ from turn to turn: those that the loop reads before it writes them, and all made of those.
  std::set<int> varying;
  for (size_t at = first; at <= last; ++at) {
    varying.merge(written_by(body[at]));
  }
  for (size_t at = first; at < load; ++at) {
    if (!body[at].opcode.starts_with("ld") && !reads_any(body[at], varying)) {
      std::ranges::for_each(written_by(body[at]), [&](int index) { varying.erase(index); });
    }
  }
  if (reads_any(body[load], varying)) {
    return false;
  }
  std::set<int> loaded = written_by(body[load]);
  for (size_t at = load + 1; at <= last; ++at) {
    const std::optional<size_t> target = target_of(body[at]);
    if (target && (*target <= first || *target > last) && loaded.contains(body[at].guard)) {
      return true;
    }
    if (reads_any(body[at], loaded)) {
      loaded.merge(written_by(body[at]));
    }
  }
  return false;
}

bool is_polled_itself(const std::vector<ptx::Instruction>& body, size_t load) {
  for (size_t last = load + 1; last < std::min(load + longest_loop, body.size()); ++last) {
    const std::optional<size_t> first = target_of(body[last]);
    if (first && *first <= load && last - *first < longest_loop && decides_loop(body, load, *first, last)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_polled(const Module& module, const ptx::Function& function, size_t position) {
  const std::vector<ptx::Instruction>& body = function.body;
  const auto line_of = [&](size_t at) {
    const ptx::Location& location = module.syntax().locations[body[at].location];
    return std::pair(location.file, location.line);
  };
  for (size_t at = position; at < std::min(position + longest_loop, body.size()); ++at) {
    if (body[at].opcode == body[position].opcode && line_of(at) == line_of(position) && is_polled_itself(body, at)) {
      return true;
    }
  }
  return false;
}

bool draws_ticket(const ptx::Function& function, size_t position) {
  const std::vector<ptx::Instruction>& body = function.body;
  std::set<int> drawn = written_by(body[position]);
  for (size_t at = position + 1; at < std::min(position + longest_loop, body.size()); ++at) {
    if (reads_any(body[at], drawn)) {
      if (body[at].opcode.starts_with("setp.eq") || body[at].opcode.starts_with("setp.ne")) {
        return true;
      }
      drawn.merge(written_by(body[at]));
    }
  }
  return false;
}

}  // namespace tiletune::emulator
