#include "tuner/emulator/instructions/system_calls.hpp"

#include <fmt/printf.h>

#include <cstdio>

#include "kernels/arch/target.cuh"
#include "tuner/emulator/sanitizer/accessor.hpp"

namespace tiletune::emulator {
namespace {

constexpr uint64_t heap_bytes = 8 << 20;

uint64_t argument(const Warp& warp, int lane, size_t index) {
  const std::vector<std::byte>& bytes = warp.transfers[lane].bytes;
  uint64_t value = 0;
  if (bytes.size() >= (index + 1) * sizeof value) {
    std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
  }
  return value;
}

template <class T>
void give_back(Warp& warp, int lane, T value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  warp.transfers[lane] = {.bytes = {bytes.begin(), bytes.end()}, .marks = std::vector<std::byte>(bytes.size())};
}

template <class T>
T read(Warp& warp, int lane, uint64_t address) {
  T value;
  std::memcpy(&value, Accessor(warp, {}).read(lane, address, sizeof value, sizeof value).bytes, sizeof value);
  return value;
}

std::string read_text(Warp& warp, int lane, uint64_t address) {
  std::string text;
  for (char letter = 0; address != 0 && (letter = read<char>(warp, lane, address + text.size())) != '\0';) {
    text += letter;
  }
  return address != 0 ? text : "(null)";
}

/// The arguments of a printf, each aligned to its own size.
class PrintArguments {
 public:
  PrintArguments(Warp& warp, int lane, uint64_t address) : warp_(warp), lane_(lane), address_(address) {}

  std::string formatted(std::string conversion) {
    for (size_t star = conversion.find('*'); star != std::string::npos; star = conversion.find('*')) {
      conversion.replace(star, 1, std::to_string(next<int32_t>()));
    }
    const char kind = conversion.back();
    if (kind == '%') {
      return "%";
    }
    if (kind == 's') {
      return fmt::sprintf(conversion, read_text(warp_, lane_, next<uint64_t>()));
    }
    if (kind == 'p') {
      return fmt::format("{:#x}", next<uint64_t>());
    }
    if (std::string_view("eEfFgGaA").find(kind) != std::string_view::npos) {
      return fmt::sprintf(conversion, next<double>());
    }
    return conversion.find_first_of("ljzt") != std::string::npos ? fmt::sprintf(conversion, next<int64_t>())
                                                                 : fmt::sprintf(conversion, next<int32_t>());
  }

  int count = 0;

 private:
  template <class T>
  T next() {
    ++count;
    address_ = round_up(address_, sizeof(T)) + sizeof(T);
    return read<T>(warp_, lane_, address_ - sizeof(T));
  }

  Warp& warp_;
  int lane_;
  uint64_t address_;
};

void print(Warp& warp, int lane) {
  const std::string format = read_text(warp, lane, argument(warp, lane, 0));
  PrintArguments arguments(warp, lane, argument(warp, lane, 1));
  std::string text;
  for (size_t at = 0; at < format.size(); ++at) {
    const size_t end = format[at] == '%' ? format.find_first_of("%cdiouxXpeEfFgGaAs", at + 1) : std::string::npos;
    if (end == std::string::npos) {
      text += format[at];
      continue;
    }
    const std::string conversion = format.substr(at, end + 1 - at);
    try {
      text += arguments.formatted(conversion);
    } catch (const fmt::format_error&) {
      text += conversion;
    }
    at = end;
  }
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);  // The kernel may never end.
  give_back(warp, lane, arguments.count);
}

void fail_assertion(Warp& warp, int lane) {
  warp.fail(Status::crashed, "failed assertion", lane,
            fmt::format("finds that {} is false", read_text(warp, lane, argument(warp, lane, 0))));
}

void allocate(Warp& warp, int lane) {
  const uint64_t bytes = argument(warp, lane, 0);
  uint64_t address = 0;
  if (bytes > 0 && bytes <= heap_bytes) {
    const Memory memory = map_private(static_cast<int64_t>(round_up(bytes, 16)));
    Region& region = warp.grid().machine().global.add_buffer("memory from malloc", {memory.get(), bytes}, false);
    region.storage = Memory(memory.get(), [memory, written = region.storage](std::byte*) {});
    address = region.address;
  }
  give_back(warp, lane, address);
}

void release(Warp& warp, int lane) {
  const uint64_t address = argument(warp, lane, 0);
  Region* region = warp.grid().machine().global.find(address);
  if (address != 0 && (region == nullptr || region->address != address || region->name != "memory from malloc")) {
    warp.fail(Status::crashed, "bad free", lane, "frees what malloc has not returned");
  }
  if (region != nullptr) {
    // It stays, with no bytes, so that a later use is named.
    region->name = "freed memory";
    region->size = 0;
  }
}

}  // namespace

SystemCall system_call(std::string_view name) {
  static const std::map<std::string_view, SystemCall> calls{
      {"vprintf", print}, {"__assertfail", fail_assertion}, {"malloc", allocate}, {"free", release}};
  const auto found = calls.find(name);
  return found != calls.end() ? found->second : nullptr;
}

}  // namespace tiletune::emulator
