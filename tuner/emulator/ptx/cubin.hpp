#pragma once

#include <map>
#include <string>
#include <string_view>

// A cubin is the ELF file that ptxas makes. The emulator takes from it only what PTX leaves open.
namespace tiletune::ptx {

/// How long the cubin is that these bytes start with, as its own header says. 0 if they start with none.
size_t cubin_size(std::string_view start);

/// The registers that a thread of each kernel has. Throws a Fault if the file is damaged.
std::map<std::string, int, std::less<>> registers_in(std::string_view cubin);

}  // namespace tiletune::ptx
