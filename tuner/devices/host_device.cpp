#include "tuner/devices/host_device.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>

#include "tuner/result.hpp"

namespace tiletune {

Memory HostDevice::allocate(int64_t bytes, bool /*fenced*/) {
  constexpr int64_t page = 4096;
  Memory memory = map_private(bytes);
  // Large pages, where the system grants them, make times depend less on where the memory happens to lie.
  const int64_t whole_pages = bytes / page * page;
  madvise(memory.get() + bytes - whole_pages, whole_pages, MADV_HUGEPAGE);
  return memory;
}

void HostDevice::copy(void* to, const void* from, int64_t bytes) {
  std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
}

void HostDevice::fill(void* to, unsigned char byte, int64_t bytes) { std::memset(to, byte, bytes); }

std::function<double()> HostDevice::record(std::function<void()> launches) {
  return [launches = std::move(launches)] {
    const auto start = std::chrono::steady_clock::now();
    launches();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  };
}

void* load_shared_object(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string_view cause = dlerror();
    if (const size_t missing = cause.find("undefined symbol"); missing != std::string_view::npos) {
      throw Fault(Status::compile_error, std::string(cause.substr(missing)));
    }
    discard_binary(path, cause);
  }
  return library;
}

void discard_binary(const std::string& path, std::string_view cause) {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  throw MachineError("cannot load a compiled kernel ({}); it is now removed from the cache, so run again", cause);
}

}  // namespace tiletune
