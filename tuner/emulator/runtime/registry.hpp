#pragma once

#include "tuner/emulator/runtime/stand_in.hpp"

// The code that a program built by nvcc registers as it starts. Each context loads it on first use.
namespace tiletune::stand_in {

/// Takes nvcc's wrapper of a fat binary, and returns a handle for it.
void* register_binary(const void* wrapper);

/// A kernel or a variable, by its address on the host.
void register_symbol(void* binary, const void* on_host, const char* name);

CUfunction function_for(const void* on_host);
emulator::Region& variable_for(const void* on_host);

}  // namespace tiletune::stand_in
