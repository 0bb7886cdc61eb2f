#include "tuner/devices/emulator/hooks.hpp"

#include <cstring>

#include "tuner/devices/emulator/accesses.hpp"

namespace tiletune::emulator {
namespace {

[[gnu::noinline]] void check_plain(const void* caller, const void* address, size_t bytes, bool writes) {
  machine.called_from(caller);
  check_access(address, bytes, {.reads = !writes, .writes = writes});
}

/// Most accesses are to a unit's own locals, which only a wgmma can make dangerous.
[[gnu::always_inline]] inline void plain(const void* caller, const void* address, size_t bytes, bool writes) {
  if (!machine.scheduler.on_own_stack(address) || machine.cube.has_used_wgmma) [[unlikely]] {
    check_plain(caller, address, bytes, writes);
  }
}

/// A volatile access counts as a relaxed atomic one.
void relaxed(const void* caller, const void* address, size_t bytes, bool writes) {
  if (machine.scheduler.on_own_stack(address)) {
    return;
  }
  machine.called_from(caller);
  machine.scheduler.yield();
  if (writes) {
    machine.ordering.publish(machine.current(), address);
  } else {
    machine.ordering.subscribe(machine.current(), address);
  }
  check_access(address, bytes, {.reads = !writes, .writes = writes, .atomic = true});
}

// The records that GCC passes to its handlers of undefined behaviour.
struct SourceLocation {
  const char* file;
  uint32_t line;
  uint32_t column;
};

struct TypeDescriptor {
  uint16_t kind;
  uint16_t details;  ///< For an integer, its signedness in bit 0 and the logarithm of its bits above that.
  char name[1];
};

struct OutOfBounds {
  SourceLocation location;
  const TypeDescriptor* array;
  const TypeDescriptor* index;
};

struct TypeMismatch {
  SourceLocation location;
  const TypeDescriptor* type;
  uint8_t log_alignment;
};

int64_t index_value(const TypeDescriptor& type, uintptr_t bits) {
  const int unused = (type.details & 1) != 0 ? 64 - (1 << (type.details >> 1)) : 0;
  return static_cast<int64_t>(bits << unused) >> unused;
}

}  // namespace

std::vector<std::string> hook_names() {
  std::vector<std::string> names{"__tsan_init",
                                 "__tsan_read_range",
                                 "__tsan_write_range",
                                 "__tsan_vptr_update",
                                 "__sanitizer_cov_trace_pc",
                                 "__ubsan_handle_out_of_bounds",
                                 "__ubsan_handle_type_mismatch_v1",
                                 "memcpy",
                                 "memmove",
                                 "memset"};
  for (const char* access : {"read", "write", "volatile_read", "volatile_write"}) {
    for (const int bytes : {1, 2, 4, 8, 16}) {
      names.push_back(fmt::format("__tsan_{}{}", access, bytes));
    }
  }
  return names;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker fixes these names.
#pragma GCC visibility push(default)
extern "C" {

#define TILETUNE_ACCESS_HOOKS(bytes)                                                                                  \
  void __wrap___tsan_read##bytes(const void* at) { plain(__builtin_return_address(0), at, bytes, false); }            \
  void __wrap___tsan_write##bytes(const void* at) { plain(__builtin_return_address(0), at, bytes, true); }            \
  void __wrap___tsan_volatile_read##bytes(const void* at) { relaxed(__builtin_return_address(0), at, bytes, false); } \
  void __wrap___tsan_volatile_write##bytes(const void* at) { relaxed(__builtin_return_address(0), at, bytes, true); }
TILETUNE_ACCESS_HOOKS(1)
TILETUNE_ACCESS_HOOKS(2)
TILETUNE_ACCESS_HOOKS(4)
TILETUNE_ACCESS_HOOKS(8)
TILETUNE_ACCESS_HOOKS(16)

void __wrap___tsan_init() {}
void __wrap___tsan_vptr_update(void* /*slot*/, void* /*table*/) {}
void __wrap___tsan_read_range(const void* at, size_t bytes) { plain(__builtin_return_address(0), at, bytes, false); }
void __wrap___tsan_write_range(const void* at, size_t bytes) { plain(__builtin_return_address(0), at, bytes, true); }

#define TILETUNE_COPY_HOOK(name)                                  \
  void* __wrap_##name(void* to, const void* from, size_t bytes) { \
    if (bytes > 0) {                                              \
      plain(__builtin_return_address(0), from, bytes, false);     \
      plain(__builtin_return_address(0), to, bytes, true);        \
    }                                                             \
    return std::memmove(to, from, bytes);                         \
  }
TILETUNE_COPY_HOOK(memcpy)
TILETUNE_COPY_HOOK(memmove)

void* __wrap_memset(void* to, int byte, size_t bytes) {
  if (bytes > 0) {
    plain(__builtin_return_address(0), to, bytes, true);
  }
  return std::memset(to, byte, bytes);
}

/// Called in every basic block.
void __wrap___sanitizer_cov_trace_pc() {
  if (--machine.steps_left < 0) [[unlikely]] {
    machine.called_from(__builtin_return_address(0));
    machine.fail(Status::timeout, "hang",
                 "is still running after far more steps than the problem needs: an endless loop, or a wait for a "
                 "later cube");
  }
}

void __wrap___ubsan_handle_out_of_bounds(const OutOfBounds* fault, uintptr_t index) {
  machine.called_from(__builtin_return_address(0));
  machine.fail(Status::crashed, "out-of-bounds index",
               fmt::format("uses index {} in a shared or local array of type {}", index_value(*fault->index, index),
                           static_cast<const char*>(fault->array->name)));
}

void __wrap___ubsan_handle_type_mismatch_v1(const TypeMismatch* fault, const void* address) {
  machine.called_from(__builtin_return_address(0));
  check_alignment(address, size_t{1} << fault->log_alignment);
  // Otherwise the compiler has seen that the object is too small. For other memory, the access's own hook says more.
  if (machine.scheduler.on_own_stack(address)) {
    machine.fail(Status::crashed, "out-of-bounds access", "reaches past the end of an array in local memory");
  }
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace tiletune::emulator
