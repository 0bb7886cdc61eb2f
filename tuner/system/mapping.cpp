#include "tuner/system/mapping.hpp"

#include <sys/mman.h>

#include "kernels/arch/target.cuh"

namespace tiletune {
namespace {

Memory map(int64_t bytes, int protection, int flags, int file) {
  void* start = mmap(nullptr, bytes, protection, flags, file, 0);
  checked(start == MAP_FAILED ? -1 : 0, fmt::format("allocate {} MiB", bytes >> 20));
  return {static_cast<std::byte*>(start), [bytes](std::byte* memory) { munmap(memory, bytes); }};
}

}  // namespace

Memory map_private(int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t usable = round_up(bytes, page);
  const Memory whole = map(usable + (2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  checked(mprotect(whole.get() + page, usable, PROT_READ | PROT_WRITE), fmt::format("allocate {} MiB", bytes >> 20));
  return {whole, whole.get() + page + usable - bytes};
}

Descriptor create_shared(int64_t bytes) {
  Descriptor file(checked(memfd_create("tiletune", MFD_CLOEXEC), "create shared memory"));
  checked(ftruncate(file.number(), bytes), "size shared memory");
  return file;
}

Memory map_shared(const Descriptor& file, int64_t bytes, bool writable) {
  return map(bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED | MAP_POPULATE, file.number());
}

}  // namespace tiletune
