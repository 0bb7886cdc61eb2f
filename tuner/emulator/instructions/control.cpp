#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/instructions/instructions.hpp"
#include "tuner/emulator/instructions/system_calls.hpp"
#include "tuner/emulator/module.hpp"

// Branches, calls and the ends of threads. `.uni` is a promise to ptxas, and changes nothing where it is kept.
namespace tiletune::emulator {
namespace {

using Kind = ptx::Operand::Kind;

void branch(Decoder& decoder) {
  decoder.take("uni");
  decoder.emit(
      [target = decoder.target(decoder.operand(0))](Warp& warp) { warp.jump(warp.active(), warp.frame(), *target); });
}

void require_unmarked(const Warp& warp, const Slot& slot) {
  if (warp.marked_lanes(slot) != 0) {
    warp.report_mark(warp.origin(slot), "a branch");
  }
}

void branch_by_index(Decoder& decoder) {
  decoder.take("uni");
  decoder.require(decoder.take("idx"));
  std::vector<std::shared_ptr<const uint32_t>> targets;
  for (const ptx::Operand& label : decoder.operand(1).items) {
    targets.push_back(decoder.target(label));
  }
  decoder.emit([targets, index = decoder.source(0, ptx::b32)](Warp& warp) {
    require_unmarked(warp, index);
    for_each_class(
        warp.active(), [&](int lane) { return warp.get(index, lane); },
        [&](uint64_t chosen, LaneMask lanes) {
          if (chosen >= targets.size()) {
            warp.fail(Status::crashed, "bad branch", first_lane(lanes),
                      fmt::format("takes label {} of {}", chosen, targets.size()));
          }
          warp.jump(lanes, warp.frame(), *targets[chosen]);
        });
  });
}

/// Where a lane's copy of a variable starts in a frame's local memory.
size_t offset_in(const Frame& frame, const Region& variable, int lane) {
  return (size_t{frame.function->local_bytes} * lane) + variable.address;
}

void pack(Warp& warp, const std::vector<Parameter>& parameters) {
  const Frame& frame = warp.frame();
  for (const int lane : Lanes{warp.active()}) {
    auto& [bytes, marks] = warp.transfers[lane];
    bytes.clear();
    marks.clear();
    for (const auto& [slot, variable] : parameters) {
      if (variable != nullptr) {
        const size_t first = offset_in(frame, *variable, lane);
        std::ranges::copy(std::span(frame.local).subspan(first, variable->size), std::back_inserter(bytes));
        std::ranges::transform(std::span(frame.local_written).subspan(first, variable->size), std::back_inserter(marks),
                               std::bit_not());
      } else {
        const std::array words{warp.get(slot, lane), warp.marks(slot, lane)};
        std::ranges::copy(std::as_bytes(std::span(words)).first(slot.bits / 8), std::back_inserter(bytes));
        std::ranges::copy(std::as_bytes(std::span(words)).subspan(8, slot.bits / 8), std::back_inserter(marks));
      }
    }
  }
}

/// Marks that come through a call are blamed on whatever reads them next.
void unpack(Warp& warp, const std::vector<Parameter>& parameters) {
  Frame& frame = warp.frame();
  for (const int lane : Lanes{warp.active()}) {
    const auto& [bytes, marks] = warp.transfers[lane];
    size_t at = 0;
    for (const Parameter& parameter : parameters) {
      if (at + parameter.bytes() > bytes.size()) {
        warp.fail(Status::crashed, "bad call", lane, "has a call whose arguments or results are not the function's");
      }
      if (const Region* variable = parameter.variable) {
        const size_t first = offset_in(frame, *variable, lane);
        std::ranges::copy(std::span(bytes).subspan(at, variable->size), frame.local.data() + first);
        std::ranges::transform(std::span(marks).subspan(at, variable->size), frame.local_written.data() + first,
                               std::bit_not());
      } else {
        std::array<uint64_t, 2> words{};
        std::copy_n(bytes.data() + at, parameter.bytes(), reinterpret_cast<std::byte*>(words.data()));
        std::copy_n(marks.data() + at, parameter.bytes(), reinterpret_cast<std::byte*>(&words[1]));
        warp.set(parameter.slot, lane, words[0]);
        warp.mark(parameter.slot, lane, words[1], {.site = warp.instruction().site, .thread = warp.thread(lane)});
      }
      at += parameter.bytes();
    }
  }
}

void enter(Warp& warp, LaneMask lanes, uint64_t address) {
  Kernel& kernel = warp.grid().kernel();
  const std::vector<ptx::Function>& functions = kernel.module().syntax().functions;
  if (address - code_window >= functions.size()) {
    warp.fail(Status::crashed, "bad call", first_lane(lanes),
              fmt::format("calls address {:#x}, where there is no function", address));
  }
  const ptx::Function& callee = functions[address - code_window];
  if (!callee.is_defined || callee.is_kernel) {
    const SystemCall system = system_call(callee.name);
    if (system == nullptr) {
      warp.fail(Status::unverified, "not emulated", first_lane(lanes), fmt::format("calls {}", callee.name));
    }
    for (const int lane : Lanes{lanes}) {
      system(warp, lane);
    }
    return;
  }
  Frame& frame = warp.frame_for_call(kernel.function(static_cast<int>(address - code_window)));
  const size_t local_bytes = frame.function->local_bytes;
  for (const int lane : Lanes{lanes}) {
    frame.returns[lane] = {.frame = &warp.frame(), .pc = warp.next_pc()};
    std::fill_n(frame.local_written.data() + (lane * local_bytes), local_bytes, std::byte{0});
  }
  warp.jump(lanes, frame, 0);
}

void call(Decoder& decoder) {
  decoder.take("uni");
  const size_t callee = decoder.operand(0).kind == Kind::list ? 1 : 0;
  const bool has_arguments = callee + 1 < decoder.operand_count() && decoder.operand(callee + 1).kind == Kind::list;
  if (decoder.operand(callee).kind == Kind::reg) {
    decoder.operand(callee + (has_arguments ? 2 : 1));  // The prototype. `unpack` holds the call to the function's own.
  }
  const std::vector<Parameter> arguments =
      has_arguments ? decoder.parameters(decoder.operand(callee + 1).items, false) : std::vector<Parameter>();
  decoder.emit([arguments, address = decoder.source(callee, ptx::b64, Role::address)](Warp& warp) {
    pack(warp, arguments);
    for_each_class(
        warp.active(), [&](int lane) { return warp.get(address, lane); },
        [&](uint64_t target, LaneMask lanes) { enter(warp, lanes, target); });
  });
  if (callee == 1) {
    decoder.emit([results = decoder.parameters(decoder.operand(0).items, true)](Warp& warp) { unpack(warp, results); });
  }
}

void exit(Decoder& decoder) {
  decoder.emit([](Warp& warp) { warp.exit(warp.active()); });
}

void return_from_call(Decoder& decoder) {
  decoder.take("uni");
  if (decoder.source_function().is_kernel) {
    exit(decoder);
    return;
  }
  decoder.emit([results = decoder.parameters(decoder.source_function().results, false)](Warp& warp) {
    pack(warp, results);
    const auto destination = [&](int lane) {
      return std::pair(warp.frame().returns[lane].frame, warp.frame().returns[lane].pc);
    };
    for_each_class(warp.active(), destination,
                   [&](const auto& to, LaneMask lanes) { warp.jump(lanes, *to.first, to.second); });
  });
}

void trap(Decoder& decoder) {
  decoder.emit([](Warp& warp) {
    warp.fail(Status::crashed, "trap", first_lane(warp.active()), fmt::format("reaches {}", warp.instruction().opcode));
  });
}

void sleep(Decoder& decoder) {
  decoder.require(decoder.take_type().bits == 32);
  decoder.source(0, ptx::b32);  // Any time from none to twice as long is allowed.
  decoder.emit([](Warp& warp) { warp.yield(); });
}

/// Each launch ends before the next starts, so a wait only has to order them, and an early trigger changes nothing.
void control_dependent_launch(Decoder& decoder) {
  if (decoder.choose({"wait", "launch_dependents"}) == 0) {
    decoder.emit([](Warp& warp) {
      VectorClock news;
      news.first_unordered = warp.grid().numbering().first_cluster;
      warp.order.acquire(warp.active(), std::move(news).snapshot());
    });
  }
}

void set_registers(Decoder& decoder) {
  const bool takes = decoder.choose({"dec", "inc"}) == 1;
  decoder.require(decoder.take("sync") && decoder.take("aligned") && decoder.take("u32"));
  const int64_t wanted = decoder.constant(0);
  if (wanted < 24 || wanted > 256 || wanted % 8 != 0) {
    decoder.reject("the count must be a multiple of 8 from 24 to 256");
  }
  decoder.emit(
      [takes, wanted = static_cast<int>(wanted)](Warp& warp) {
        Block& block = warp.block();
        const int more = wanted - ((warp.registers + 7) / 8 * 8);
        if (warp.registers == 0) {
          warp.fail(Status::unverified, "not emulated", 0, "reaches setmaxnreg in PTX that comes without its cubin");
        }
        if (takes ? more < 0 : more > 0) {
          warp.fail(Status::crashed, "bad register count", 0,
                    fmt::format("reaches {} {} with {}", warp.instruction().opcode, wanted, warp.registers));
        }
        if (more > block.spare_registers) {
          warp.retry(Wait::registers);
          return;
        }
        block.spare_registers -= more;
        warp.registers = wanted;
        std::ranges::for_each(block.warps, [](Warp& other) { other.wake_all(Wait::registers); });
      },
      {.needs_whole_warp = true});
}

}  // namespace

void decode_prologue(Decoder& decoder) {
  decoder.emit([parameters = decoder.parameters(decoder.source_function().parameters, true)](Warp& warp) {
    unpack(warp, parameters);
  });
}

void add_control_flow(InstructionSet& set) {
  set.insert({{"bra", branch},
              {"brx", branch_by_index},
              {"call", call},
              {"ret", return_from_call},
              {"exit", exit},
              {"trap", trap},
              {"brkpt", trap},
              {"nanosleep", sleep},
              {"griddepcontrol", control_dependent_launch},
              {"setmaxnreg", set_registers}});
}

}  // namespace tiletune::emulator
