#include "tuner/emulator/ptx/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "tuner/result.hpp"

namespace tiletune::ptx {
namespace {

/// The head of an entry of .nv.info.
struct Attribute {
  uint8_t format;
  uint8_t name;
  uint16_t value;  ///< Or with `sized_format`, how many bytes follow.
};

constexpr uint8_t sized_format = 4;
constexpr uint8_t register_count = 0x2F;

std::string_view from(std::string_view bytes, size_t offset, size_t needed) {
  if (offset > bytes.size() || bytes.size() - offset < needed) {
    throw Fault(Status::compile_error, "the cubin is damaged");
  }
  return bytes.substr(offset);
}

template <class T>
T read(std::string_view bytes, size_t offset) {
  T value;
  from(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view string_at(std::string_view bytes, size_t offset) {
  const std::string_view rest = from(bytes, offset, 1);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

size_t cubin_size(std::string_view start) {
  if (!start.starts_with(ELFMAG) || start.size() < sizeof(Elf64_Ehdr)) {
    return 0;
  }
  const auto header = read<Elf64_Ehdr>(start, 0);
  return std::max(header.e_shoff + (size_t{header.e_shnum} * header.e_shentsize),
                  header.e_phoff + (size_t{header.e_phnum} * header.e_phentsize));
}

std::map<std::string, int, std::less<>> registers_in(std::string_view cubin) {
  const auto header = read<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](size_t index) {
    return read<Elf64_Shdr>(cubin, header.e_shoff + (index * sizeof(Elf64_Shdr)));
  };
  std::map<std::string, int, std::less<>> registers;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr info = section(index);
    if (string_at(cubin, section(header.e_shstrndx).sh_offset + info.sh_name) != ".nv.info") {
      continue;
    }
    const Elf64_Shdr symbols = section(info.sh_link);
    for (size_t at = info.sh_offset; at < info.sh_offset + info.sh_size;) {
      const auto attribute = read<Attribute>(cubin, at);
      at += sizeof attribute;
      if (attribute.name == register_count) {
        const auto [symbol, count] = read<std::array<uint32_t, 2>>(cubin, at);
        const size_t name = read<Elf64_Sym>(cubin, symbols.sh_offset + (symbol * sizeof(Elf64_Sym))).st_name;
        registers.emplace(string_at(cubin, section(symbols.sh_link).sh_offset + name), count);
      }
      at += attribute.format == sized_format ? attribute.value : 0;
    }
  }
  return registers;
}

}  // namespace tiletune::ptx
