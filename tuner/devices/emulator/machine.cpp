#include "tuner/devices/emulator/machine.hpp"

tiletune::emulator::Triple tiletune_unit_index;
tiletune::emulator::Triple tiletune_cube_index;
tiletune::emulator::Triple tiletune_cube_size;
tiletune::emulator::Triple tiletune_grid_size;

namespace tiletune::emulator {
namespace {

/// As many coordinates as the launch has.
std::string coordinates(uint32_t index, const Triple& size) {
  if (size.z > 1) {
    return fmt::format("({}, {}, {})", index % size.x, index / size.x % size.y, index / size.x / size.y);
  }
  return size.y > 1 ? fmt::format("({}, {})", index % size.x, index / size.x) : std::to_string(index);
}

}  // namespace

Machine machine;

int Machine::new_actor(const char* kind) {
  cube.async_actors.emplace_back(kind, current());
  return static_cast<int>(cube.units.size() + cube.async_actors.size()) - 1;
}

void Machine::require_architecture(int needed, const char* instruction) {
  if (architecture < needed) {
    fail(Status::unsupported, fmt::format("needs sm_{}", needed), fmt::format("uses {}", instruction));
  }
}

std::string Machine::who(const Moment& moment) const {
  const std::string in_cube = "cube " + coordinates(moment.cube - ordering.first_cube(), tiletune_grid_size);
  if (moment.actor < cube.units.size()) {
    return fmt::format("unit {} of {}", coordinates(moment.actor, tiletune_cube_size), in_cube);
  }
  if (moment.cube != ordering.cube()) {
    return "a copy by " + in_cube;
  }
  const auto& [kind, issuer] = cube.async_actors[moment.actor - cube.units.size()];
  return fmt::format("{} of unit {} of {}", kind, coordinates(issuer, tiletune_cube_size), in_cube);
}

void Machine::fail(Status status, std::string_view kind, std::string_view deed) {
  throw Fault(status, fmt::format("{}: at {}, {} {}", kind, module->source_line(unit().site),
                                  who(ordering.now(current())), deed));
}

void calls::stop(Stop why, const char* detail) {
  machine.called_from(__builtin_return_address(0));
  if (why == Stop::inline_ptx) {
    machine.fail(
        Status::unsupported, "inline PTX",
        "reaches an asm statement, which the emulator cannot run; <tiletune/arch.cuh> has wrappers that it can");
  }
  machine.fail(Status::crashed, why == Stop::trap ? "trap" : "failed assertion",
               why == Stop::trap ? "calls __trap()" : fmt::format("finds that {} is false", detail));
}

}  // namespace tiletune::emulator
