#include <algorithm>

#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/module.hpp"

// Any text must be parsed, laid out and decoded, or else be refused with a Fault.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  namespace emulator = tiletune::emulator;
  try {
    emulator::Regions global;
    emulator::Module module({data, size}, "", global);
    const std::vector<tiletune::ptx::Function>& functions = module.syntax().functions;
    const auto entry =
        std::ranges::find_if(functions, [&](const auto& one) { return module.kernel(one.name) != nullptr; });
    for (int index = 0; entry != functions.end() && index < std::ssize(functions); ++index) {
      if (functions[index].is_defined) {
        static_cast<void>(module.source_line(functions[index].body.back().location));
        module.kernel(entry->name)->function(index);
      }
    }
  } catch (const tiletune::Fault&) {
    return 0;
  }
  return 0;
}
