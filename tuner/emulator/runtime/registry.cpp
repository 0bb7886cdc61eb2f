#include "tuner/emulator/runtime/registry.hpp"

#include <algorithm>
#include <cstring>

namespace tiletune::stand_in {
namespace {

struct Wrapper {
  int magic;
  int version;
  const char* fat_binary;
};

struct FatHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t bytes;
};

struct FatEntry {
  static constexpr uint16_t ptx = 1;
  static constexpr uint64_t compressed = 0x2000 | 0x8000;  ///< By LZ4 or by Zstandard.

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t bytes;
  std::array<uint32_t, 3> unused;
  uint32_t architecture;
  std::array<uint32_t, 2> name;
  uint64_t flags;
};

struct Symbol {
  const void* binary;
  std::string name;
};

std::map<const void*, Symbol>& symbols() {
  static auto& all = *new std::map<const void*, Symbol>;
  return all;
}

template <class T>
T read(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

CUmod_st& module_for(const void* binary) {
  Context& own = context();
  if (const auto found = std::ranges::find(own.modules, binary, &CUmod_st::fat_binary); found != own.modules.end()) {
    return *found;
  }
  // The newest of each kind that the card can run.
  std::array<std::pair<uint32_t, std::string_view>, 2> best;
  const auto* start = static_cast<const char*>(binary);
  const auto header = read<FatHeader>(start);
  for (const char* at = start + header.header_bytes; at < start + header.header_bytes + header.bytes;) {
    const auto entry = read<FatEntry>(at);
    auto& known = best[entry.kind == FatEntry::ptx ? 0 : 1];
    if ((entry.flags & FatEntry::compressed) == 0 && entry.architecture >= known.first &&
        std::cmp_less_equal(entry.architecture, own.machine.card.architecture)) {
      known = {entry.architecture, {at + entry.header_bytes, entry.bytes}};
    }
    at += entry.header_bytes + entry.bytes;
  }
  const std::string_view ptx = best[0].second;
  if (ptx.empty()) {
    throw Fault(Status::unverified,
                "the program has no PTX for this card; build it with code=compute_NN and -no-compress");
  }
  CUmod_st& module = load_module(best[1].second, std::string(ptx.substr(0, ptx.find('\0'))));
  module.fat_binary = binary;
  return module;
}

const Symbol& symbol_at(const void* on_host) {
  require(symbols().contains(on_host), CUDA_ERROR_NOT_FOUND);
  return symbols().at(on_host);
}

}  // namespace

void* register_binary(const void* wrapper) {
  return const_cast<char*>(static_cast<const Wrapper*>(wrapper)->fat_binary);
}

void register_symbol(void* binary, const void* on_host, const char* name) {
  const std::scoped_lock lock(mutex());
  symbols()[on_host] = {.binary = binary, .name = name};
}

CUfunction function_for(const void* on_host) {
  const Symbol& symbol = symbol_at(on_host);
  CUfunction function = nullptr;
  const CUresult error = cuModuleGetFunction(&function, &module_for(symbol.binary), symbol.name.c_str());
  require(error == CUDA_SUCCESS, error);
  return function;
}

emulator::Region& variable_for(const void* on_host) {
  const Symbol& symbol = symbol_at(on_host);
  emulator::Region* region = module_for(symbol.binary).module->variable(symbol.name);
  require(region != nullptr, CUDA_ERROR_NOT_FOUND);
  return *region;
}

}  // namespace tiletune::stand_in
