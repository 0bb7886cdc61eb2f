#include "tuner/devices/cpu.hpp"

#include <dlfcn.h>
#include <omp.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "kernels/arch/cube.cuh"
#include "tuner/devices/arguments.hpp"
#include "tuner/devices/host_device.hpp"

namespace tiletune {
namespace {

// Each thread's stand-in for shared memory. Only the part that kernels touch is ever backed by pages.
constexpr int64_t scratch_bytes = int64_t{64} << 20;
constexpr int64_t page_bytes = 4096;

std::string first_line(const std::string& path, std::string_view prefix = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(prefix)) {
      return line;
    }
  }
  return "";
}

std::vector<int> allowed_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) {
      cores.push_back(core);
    }
  }
  return cores;
}

/// The sum over all copies of the last level. sysconf reports a whole chip's, even where this machine is a slice of it.
int64_t last_level_cache_bytes() {
  constexpr int64_t typical = int64_t{32} << 20;
  std::set<std::string> copies;
  int64_t total = 0;
  for (const int cpu : allowed_cores()) {
    const std::string folder = fmt::format("/sys/devices/system/cpu/cpu{}/cache/index3/", cpu);
    if (copies.insert(first_line(folder + "shared_cpu_list")).second) {
      total += std::strtoll(first_line(folder + "size").c_str(), nullptr, 10) << 10;
    }
  }
  return total > 0 ? total : typical;
}

/// Gives each thread a core of its own if there are just enough. With more, other programs may be using them.
void pin_threads(int threads) {
  const std::vector<int> cores = allowed_cores();
  if (std::ssize(cores) != threads) {
    return;
  }
#pragma omp parallel
  {
    cpu_set_t own{};
    CPU_SET(cores[omp_get_thread_num()], &own);
    sched_setaffinity(0, sizeof own, &own);
  }
}

class Cpu final : public HostDevice {
 public:
  explicit Cpu(const DeviceInfo& info) : scratch_(info.multiprocessors) {
    omp_set_num_threads(info.multiprocessors);
    pin_threads(info.multiprocessors);
    std::ranges::generate(scratch_, [this] { return allocate(scratch_bytes, true); });
  }

  std::function<void()> bind(const Launch& launch, const std::string& binary, const Buffers& buffers) override {
    using Entry = void (*)(void* const*, const arch::CpuCube*);
    const auto entry = reinterpret_cast<Entry>(dlsym(load_shared_object(binary), "tiletune_entry"));
    const auto arguments = std::make_shared<BoundArguments>(launch.arguments, buffers, nullptr);
    const auto cubes = static_cast<u32>(volume(launch.cubes));
    const auto units = static_cast<int>(volume(launch.units));
    // Runs of cubes long enough to stream memory, and short enough to even out the threads.
    const int64_t run = std::max<int64_t>(cubes / (16 * std::ssize(scratch_)), 1);
    // It ends at the fence, so a kernel that uses more than its plan declares fails here, and not once it is exported.
    const int64_t unused = scratch_bytes - round_up(launch.shared_bytes, page_bytes);
    return [=, this] {
#pragma omp parallel for schedule(dynamic, run) if (cubes > 1)
      for (u32 index = 0; index < cubes; ++index) {
        const arch::CpuCube cube{
            .index = index,
            .count = cubes,
            .units = units,
            .shared = reinterpret_cast<unsigned char*>(scratch_[omp_get_thread_num()].get()) + unused};
        entry(arguments->pointers(), &cube);
      }
    };
  }

 private:
  std::vector<Memory> scratch_;
};

}  // namespace

int available_threads() {
  int64_t quota = 0;
  int64_t period = 0;
  const int cores = omp_get_num_procs();
  const bool limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period);
  return limited ? static_cast<int>(std::clamp<int64_t>(quota / period, 1, cores)) : cores;
}

int64_t host_memory_bytes() {
  int64_t limit = 0;
  const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(limit, installed) : installed;
}

DeviceInfo describe_cpu(int threads) {
  const std::string model = first_line("/proc/cpuinfo", "model name");
  DeviceInfo info{.kind = DeviceKind::cpu,
                  .id = "cpu",
                  .model = model.empty() ? "CPU" : model.substr(model.find(':') + 2),
                  .multiprocessors = threads,
                  .shared_bytes_per_cube = scratch_bytes,
                  .cache_bytes = last_level_cache_bytes(),
                  .memory_bytes = host_memory_bytes(),
                  .vector_bytes = 16,
                  .vector_registers = 32};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    info.vector_bytes = 64;
  } else {
    info.vector_bytes = __builtin_cpu_supports("avx2") ? 32 : 16;
    info.vector_registers = 16;
  }
#endif
  return info;
}

std::unique_ptr<Device> open_cpu(const DeviceInfo& info) { return std::make_unique<Cpu>(info); }

}  // namespace tiletune
