#pragma once

#include "tuner/emulator/module.hpp"

namespace tiletune::emulator {

/// Whether the load at `position` is polled: some loop repeats it, at one address, until its value decides otherwise.
/// So is a copy of such a load that the compiler has peeled off in front of the loop.
bool is_polled(const Module& module, const ptx::Function& function, size_t position);

/// Whether the atomic at `position` draws a ticket: its result is tested for equality, to learn who came last.
bool draws_ticket(const ptx::Function& function, size_t position);

}  // namespace tiletune::emulator
