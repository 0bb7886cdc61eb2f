#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <future>
#include <map>
#include <thread>

#include "tuner/devices/compiler.hpp"

namespace tiletune {

/// Compiles kernels for one device, in several processes, through a cache on disk.
/// NVRTC scales across processes, and hardly across threads.
class CompilePool {
 public:
  /// Yields the path of the compiled file, or throws a Fault.
  using Binary = std::shared_future<std::string>;

  CompilePool(const DeviceInfo& device, int processes, bool line_information = false);

  [[nodiscard]] const Toolchain& toolchain() const { return toolchain_; }
  /// Kernels compile in the order in which they are first asked for.
  Binary request(const Kernel& kernel);

 private:
  struct Pending {
    CompileRequest request;
    std::promise<std::string> promise;
  };

  void work(const std::stop_token& stop);

  CompileRequest blank_;
  Toolchain toolchain_;
  std::filesystem::path folder_;
  size_t processes_;
  std::mutex mutex_;
  std::condition_variable_any wakeup_;
  std::deque<Pending> queue_;
  std::map<std::string, Binary> known_;
  std::vector<std::jthread> threads_;
};

/// A hash of the kernel's sources, its configuration and the toolchain.
std::string kernel_key(const Kernel& kernel, const Toolchain& toolchain);

/// $XDG_CACHE_HOME/tiletune
std::filesystem::path cache_folder();

/// The other side of the pool's processes.
[[noreturn]] void serve_as_compiler();

}  // namespace tiletune
