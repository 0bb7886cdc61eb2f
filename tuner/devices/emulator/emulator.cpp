#include "tuner/devices/emulator/emulator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/arch/target.cuh"
#include "tuner/devices/arguments.hpp"
#include "tuner/devices/cpu.hpp"
#include "tuner/devices/emulator/copies.hpp"
#include "tuner/devices/emulator/machine.hpp"
#include "tuner/devices/host_device.hpp"

namespace tiletune {
namespace emulator {
namespace {

constexpr int64_t most_static_shared_bytes = 48 << 10;
constexpr uint32_t shared_alignment = 1024;

Triple to_triple(const Dim3& size) {
  return {
      .x = static_cast<unsigned>(size[0]), .y = static_cast<unsigned>(size[1]), .z = static_cast<unsigned>(size[2])};
}

Triple position_in(const Dim3& size, int64_t index) {
  return to_triple({index % size[0], index / size[0] % size[1], index / size[0] / size[1]});
}

/// The basic blocks after which a cube counts as hung: enough to do the whole problem alone,
/// or to drag a large, mostly empty tile along its longest axis.
int64_t step_budget(const Problem& problem) {
  double elements = 0;
  int64_t longest = 0;
  for (const Operand& operand : problem.operands) {
    elements += static_cast<double>(operand.elements());
    longest = std::max(longest, std::ranges::max(operand.shape));
  }
  return static_cast<int64_t>(
      std::min(3e7 + (50 * problem.flops) + (500 * elements) + (3e5 * static_cast<double>(longest)), 1e18));
}

[[noreturn]] void report_deadlock(const std::vector<int>& waiting) {
  std::map<Site, std::vector<int>> by_site;
  for (const int unit : waiting) {
    by_site[machine.cube.units[unit].site].push_back(unit);
  }
  std::vector<std::string> groups;
  for (const auto& [site, units] : by_site) {
    groups.push_back(fmt::format("{}{} at {} at {}", machine.who(machine.ordering.now(units.front())),
                                 units.size() > 1 ? fmt::format(" and {} more wait", units.size() - 1) : " waits",
                                 machine.cube.units[units.front()].waits_at, machine.module->source_line(site)));
  }
  throw Fault(Status::timeout, fmt::format("deadlock: {}", fmt::join(groups, "; ")));
}

/// A cube's shared memory goes when its last unit exits.
void require_box_stores_awaited() {
  const Moment last = end_of_open_group(Queue::box_stores);
  const Moment committed{.cube = last.cube, .clock = last.clock - 1, .actor = last.actor};
  if (!machine.ordering.precedes(committed, machine.current())) {
    machine.fail(Status::wrong, "use of an asynchronous operation before its wait",
                 "exits without waiting for its TMA store");
  }
}

void run_cube(const std::vector<Unit>& units, void* const* arguments) {
  const auto count = static_cast<int>(units.size());
  machine.cube = {.units = units, .planes = std::vector<Plane>(ceil_div(count, plane_size))};
  machine.cube.planes.back().gone = count % plane_size == 0 ? 0 : whole_plane << (count % plane_size);
  machine.ordering.begin_cube(count);
  const std::vector<int> waiting = machine.scheduler.run(
      count,
      [arguments](int /*unit*/) {
        machine.module->run(arguments);
        if (machine.unit().queues[static_cast<int>(Queue::box_stores)].actor >= 0) {
          require_box_stores_awaited();
        }
        leave_barriers();
        leave_meetings();
      },
      [](int unit) { tiletune_unit_index = machine.cube.units[unit].index; });
  if (!waiting.empty()) {
    report_deadlock(waiting);
  }
}

class Emulator final : public HostDevice {
 public:
  explicit Emulator(const DeviceInfo& info)
      : shared_limit_(info.shared_bytes_per_cube), shared_(map_private(4 * shared_limit_)) {
    machine.architecture = info.architecture;
    // In the middle, so that a stray access is nearer to it than to any other buffer.
    machine.dynamic_shared = shared_.get() + shared_limit_;
    begin_call({}, {}, 0);
  }

  void begin_call(const Problem& problem, const Buffers& buffers, int64_t workspace_bytes) override {
    machine.regions.clear();
    for (size_t i = 0; i < problem.operands.size(); ++i) {
      const Operand& operand = problem.operands[i];
      machine.regions.push_back(
          {.name = operand.name,
           .bytes = {buffers.operands[i], static_cast<size_t>(operand.span() * size_of(operand.dtype))},
           .element_bytes = size_of(operand.dtype),
           .writable = operand.written});
    }
    machine.regions.push_back(
        {.name = "the workspace", .bytes = {buffers.workspace, static_cast<size_t>(workspace_bytes)}});
    call_regions_ = std::ssize(machine.regions);
    steps_per_cube_ = step_budget(problem);
  }

  std::function<void()> bind(const Launch& launch, const std::string& binary, const Buffers& buffers) override {
    // Loading runs the module's initialisers, which are instrumented too.
    machine.steps_left = INT64_MAX;
    machine.cube = {.units = {{}}};
    machine.scheduler.step_outside();
    const Module& module = modules_.try_emplace(binary, binary).first->second;
    check_shared_memory(module, launch);
    return [this, &module, launch,
            arguments = std::make_shared<BoundArguments>(launch.arguments, buffers, encode_tensor_map)] {
      run(module, launch, *arguments);
    };
  }

 private:
  void check_shared_memory(const Module& module, const Launch& launch) const {
    int64_t bytes = 0;
    for (const Module::SharedArray& array : module.shared_arrays()) {
      bytes += std::ssize(array.bytes);
    }
    if (bytes > most_static_shared_bytes) {
      throw Fault(Status::compile_error, fmt::format("has {} bytes of static shared memory, where CUDA allows {}",
                                                     bytes, most_static_shared_bytes));
    }
    if (bytes + launch.shared_bytes > shared_limit_) {
      throw Fault(Status::unsupported, fmt::format("needs {} bytes of shared memory, where the limit is {}",
                                                   bytes + launch.shared_bytes, shared_limit_));
    }
  }

  void add_launch_regions(const Module& module, const Launch& launch, BoundArguments& arguments) const {
    std::vector<Region>& regions = machine.regions;
    regions.erase(regions.begin() + call_regions_, regions.end());
    uint32_t address = shared_alignment;
    const auto add_shared = [&](std::string name, std::span<std::byte> bytes) {
      regions.push_back({.name = std::move(name), .space = Space::shared, .bytes = bytes, .shared_address = address});
      address += round_up(bytes.size(), shared_alignment);
    };
    for (const Module::SharedArray& array : module.shared_arrays()) {
      add_shared("the shared array " + array.name, array.bytes);
    }
    add_shared("dynamic shared memory", {machine.dynamic_shared, static_cast<size_t>(launch.shared_bytes)});
    for (const Module::Segment& segment : module.segments()) {
      regions.push_back({.name = segment.writable ? "the __device__ variables" : "the kernel's constants",
                         .bytes = segment.bytes,
                         .writable = segment.writable,
                         .initialised = true});
    }
    regions.push_back({.name = "the kernel's arguments", .bytes = arguments.storage(), .writable = false});
  }

  void run(const Module& module, const Launch& launch, BoundArguments& arguments) const {
    machine.module = &module;
    machine.ordering.begin_launch();
    add_launch_regions(module, launch, arguments);
    tiletune_cube_size = to_triple(launch.units);
    tiletune_grid_size = to_triple(launch.cubes);
    std::vector<Unit> units(volume(launch.units));
    for (int64_t unit = 0; unit < std::ssize(units); ++unit) {
      units[unit].index = position_in(launch.units, unit);
    }
    for (int64_t cube = 0; cube < volume(launch.cubes); ++cube) {
      tiletune_cube_index = position_in(launch.cubes, cube);
      machine.steps_left = steps_per_cube_;
      run_cube(units, arguments.pointers());
    }
  }

  int64_t shared_limit_;
  Memory shared_;
  std::map<std::string, Module> modules_;
  int64_t call_regions_ = 0;
  int64_t steps_per_cube_ = 0;
};

}  // namespace
}  // namespace emulator

DeviceInfo describe_emulator(int architecture) {
  const bool hopper = architecture == 90;
  return {.kind = DeviceKind::emulator,
          .id = fmt::format("emulator:sm_{}", architecture),
          .model = fmt::format("emulator:sm_{}", architecture),
          .architecture = architecture,
          .multiprocessors = hopper ? 132 : 108,
          .shared_bytes_per_cube = (hopper ? 227 : 163) << 10,
          .memory_bytes = host_memory_bytes()};
}

std::unique_ptr<Device> open_emulator(const DeviceInfo& info) { return std::make_unique<emulator::Emulator>(info); }

}  // namespace tiletune
