#include "tuner/devices/emulator/module.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>

#include <algorithm>

#include "catalogue/text.hpp"
#include "tuner/devices/host_device.hpp"
#include "tuner/system/process.hpp"

namespace tiletune::emulator {
namespace {

template <class T>
std::span<const T> table_at(const std::string& file, size_t offset, size_t count) {
  return {reinterpret_cast<const T*>(file.data() + offset), count};
}

/// "tile" for the symbol of `kernel(float*)::tile`.
std::string variable_name(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> readable(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr),
                                                        std::free);
  const std::string name = readable ? readable.get() : symbol;
  return name.substr(name.rfind(':') + 1);
}

/// Static shared arrays are compiled as thread-local, which gives each a symbol with its size.
std::vector<Module::SharedArray> find_shared_arrays(const std::string& file, std::byte* anchor) {
  const Elf64_Ehdr& header = table_at<Elf64_Ehdr>(file, 0, 1).front();
  const auto sections = table_at<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  const Elf64_Shdr& table = *std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  const auto symbols = table_at<Elf64_Sym>(file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym));
  const auto name = [&](const Elf64_Sym& symbol) {
    return file.data() + sections[table.sh_link].sh_offset + symbol.st_name;
  };
  const Elf64_Sym& origin = *std::ranges::find(symbols, std::string_view("tiletune_anchor"), name);

  std::vector<Module::SharedArray> arrays;
  for (const Elf64_Sym& symbol : symbols) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS && symbol.st_size > 0 && &symbol != &origin) {
      arrays.push_back(
          {.name = variable_name(name(symbol)), .bytes = {anchor - origin.st_value + symbol.st_value, symbol.st_size}});
    }
  }
  return arrays;
}

}  // namespace

Module::Module(std::string path) : path_(std::move(path)) {
  void* library = load_shared_object(path_);
  void* entry = dlsym(library, "tiletune_entry");
  entry_ = reinterpret_cast<decltype(entry_)>(entry);
  Dl_info loaded{};
  dladdr(entry, &loaded);
  base_ = static_cast<std::byte*>(loaded.dli_fbase);

  const std::string file = read_file(path_);
  shared_arrays_ =
      find_shared_arrays(file, reinterpret_cast<std::byte* (*)()>(dlsym(library, "tiletune_anchor_address"))());
  const Elf64_Ehdr& header = table_at<Elf64_Ehdr>(file, 0, 1).front();
  for (const Elf64_Phdr& segment : table_at<Elf64_Phdr>(file, header.e_phoff, header.e_phnum)) {
    if (segment.p_type == PT_LOAD) {
      segments_.push_back(
          {.bytes = {base_ + segment.p_vaddr, segment.p_memsz}, .writable = (segment.p_flags & PF_W) != 0});
    }
  }
}

std::string Module::source_line(Site site) const {
  // A return address is one past its call.
  const ProgramOutput output = run_program({"addr2line", "--inlines", "-e", path_, fmt::format("{:#x}", site - 1)});
  for (std::string_view line : split(output.text, '\n')) {
    line = line.substr(0, line.find(" (discriminator"));
    if (const size_t ours = line.find("/tiletune/include-"); ours != std::string_view::npos) {
      line = line.substr(line.find("/kernels/", ours) + 1);
    }
    const bool wrapper = line.starts_with("kernels/arch/") || line.starts_with("kernels/external/") ||
                         line.starts_with("kernels/tile/") || line.starts_with("/usr/include/");
    if (output.succeeded && !wrapper && !line.empty() && !line.starts_with("??")) {
      return std::string(line);
    }
  }
  return "an unknown line";
}

}  // namespace tiletune::emulator
