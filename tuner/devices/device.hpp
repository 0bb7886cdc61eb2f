#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "catalogue/problem.hpp"
#include "kernels/plan.hpp"
#include "tuner/environment.hpp"
#include "tuner/system/mapping.hpp"

namespace tiletune {

/// What a plan's addresses mean for one call.
struct Buffers {
  std::vector<std::byte*> operands;
  std::byte* workspace = nullptr;

  [[nodiscard]] std::byte* at(const Address& address) const {
    return (address.buffer == workspace_buffer ? workspace : operands.at(address.buffer)) + address.bytes;
  }
};

/// Executes launches, and knows no operation. Work may be queued, but takes effect in the order of the calls.
/// A kernel's failure is thrown as a Fault, and a lack of memory as a MachineError.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// `bytes` is a multiple of 256. Fenced memory ends at an unmapped page.
  virtual Memory allocate(int64_t bytes, bool fenced) = 0;
  /// Host memory as kernels can read it.
  virtual Memory mirror(const Memory& host, int64_t bytes) = 0;
  /// In any direction. What is copied to the host is there on return.
  virtual void copy(void* to, const void* from, int64_t bytes) = 0;
  virtual void fill(void* to, unsigned char byte, int64_t bytes) = 0;

  /// Returns a function that issues the launch.
  virtual std::function<void()> bind(const Launch& launch, const std::string& binary, const Buffers& buffers) = 0;
  /// Tells a device that checks accesses what the coming launches may touch.
  virtual void begin_call(const Problem& /*problem*/, const Buffers& /*buffers*/, int64_t /*workspace_bytes*/) {}
  virtual void finish() {}
  /// The queue that vendor libraries must use.
  [[nodiscard]] virtual void* stream() const { return nullptr; }
  /// Returns a function that does what `launches` does and says how many microseconds it took.
  virtual std::function<double()> record(std::function<void()> launches) = 0;
  /// As they are now, on a device that reports them.
  virtual std::optional<Clocks> clocks() { return std::nullopt; }
};

std::unique_ptr<Device> open_device(const DeviceInfo& info);

}  // namespace tiletune
