#include "tuner/devices/emulator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "tuner/devices/arguments.hpp"
#include "tuner/devices/cpu.hpp"
#include "tuner/devices/gpu_code.hpp"
#include "tuner/devices/host_device.hpp"
#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/module.hpp"
#include "tuner/emulator/tensor_map.hpp"

namespace tiletune {
namespace {

using emulator::TensorMap;

/// Decoded kernels are large, and the next problem mostly has others.
constexpr size_t most_modules_kept = 48;

void encode_tensor_map(const TensorMapRecipe& recipe, std::byte* base, void* encoded) {
  TensorMap map{.base = reinterpret_cast<uintptr_t>(base),
                .last_axis = static_cast<uint8_t>(recipe.extents.size() - 1),
                .element = recipe.element_bytes == 2 ? TensorMap::u16 : TensorMap::u32,
                .swizzle = static_cast<uint8_t>(std::countr_zero(static_cast<unsigned>(recipe.swizzle_bytes / 16)))};
  std::ranges::copy(recipe.stride_bytes, map.stride_bytes.begin());
  for (size_t axis = 0; axis < recipe.box.size(); ++axis) {
    map.last_index.at(axis) = static_cast<uint32_t>(recipe.extents[axis] - 1);
    map.box.at(axis) = static_cast<uint16_t>(recipe.box[axis] * recipe.step(axis));
    map.steps.at(axis) = static_cast<uint8_t>(recipe.step(axis));
  }
  std::memcpy(encoded, &map, sizeof map);
}

/// The warp instructions after which a block counts as hung: enough for one thread to do the whole problem, or for
/// the block to drag a large, mostly empty tile along its longest axis.
int64_t step_budget(const Problem& problem) {
  double elements = 0;
  int64_t longest = 0;
  for (const Operand& operand : problem.operands) {
    elements += static_cast<double>(operand.elements());
    longest = std::max(longest, std::ranges::max(operand.shape));
  }
  return static_cast<int64_t>(
      std::min(1e7 + (50 * problem.flops) + (500 * elements) + (1e5 * static_cast<double>(longest)), 1e18));
}

class Emulator final : public HostDevice {
 public:
  explicit Emulator(const DeviceInfo& info) : machine_{.card = emulator::card_for(info.architecture)} {}

  void begin_call(const Problem& problem, const Buffers& buffers, int64_t workspace_bytes) override {
    for (const uint64_t address : std::exchange(call_regions_, {})) {
      machine_.global.remove(address);
    }
    const auto add = [&](const std::string& name, std::byte* first, int64_t bytes, bool written) -> emulator::Region& {
      emulator::Region& region = machine_.global.add_buffer(name, {first, static_cast<size_t>(bytes)}, !written);
      region.writable = written;
      call_regions_.push_back(region.address);
      return region;
    };
    for (size_t i = 0; i < problem.operands.size(); ++i) {
      const Operand& operand = problem.operands[i];
      const int element_bytes = size_of(operand.dtype);
      add(operand.name, buffers.operands[i], operand.span() * element_bytes, operand.written).element_bytes =
          element_bytes;
    }
    add("the workspace", buffers.workspace, workspace_bytes, true);
    steps_per_block_ = step_budget(problem);
  }

  std::function<void()> bind(const Launch& launch, const std::string& binary, const Buffers& buffers) override {
    return
        [this, loaded = load(binary),
         config =
             emulator::LaunchConfig{.grid = launch.cubes, .block = launch.units, .shared_bytes = launch.shared_bytes},
         arguments = std::make_shared<BoundArguments>(launch.arguments, buffers, encode_tensor_map)]() mutable {
          config.steps_per_block = steps_per_block_;
          loaded.kernel->set_arguments(arguments->pointers());
          machine_.launch(*loaded.kernel, config);
        };
  }

 private:
  struct Loaded {
    std::string binary;
    std::shared_ptr<emulator::Module> module;
    emulator::Kernel* kernel = nullptr;
  };

  Loaded load(const std::string& binary) {
    if (const auto found = std::ranges::find(recent_, binary, &Loaded::binary); found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return recent_.front();
    }
    GpuCode code = read_gpu_code(binary);
    Loaded loaded{.binary = binary,
                  .module = std::make_shared<emulator::Module>(std::move(code.ptx), code.cubin, machine_.global)};
    loaded.kernel = loaded.module->kernel(code.symbol);
    if (loaded.kernel == nullptr) {
      discard_binary(binary, "it lacks its kernel");
    }
    recent_.push_front(loaded);
    recent_.resize(std::min(recent_.size(), most_modules_kept));
    return loaded;
  }

  emulator::Machine machine_;
  std::list<Loaded> recent_;
  std::vector<uint64_t> call_regions_;
  int64_t steps_per_block_ = 0;
};

}  // namespace

DeviceInfo describe_emulator(int architecture) {
  const emulator::Card& card = emulator::card_for(architecture);
  return {.kind = DeviceKind::emulator,
          .id = fmt::format("emulator:sm_{}", architecture),
          .model = fmt::format("emulator:sm_{}", architecture),
          .architecture = architecture,
          .multiprocessors = card.multiprocessors,
          .shared_bytes_per_cube = card.shared_bytes_per_block,
          .memory_bytes = host_memory_bytes()};
}

std::vector<DeviceInfo> describe_emulators() {
  std::vector<DeviceInfo> all;
  std::ranges::transform(emulator::cards, std::back_inserter(all),
                         [](const emulator::Card& card) { return describe_emulator(card.architecture); });
  return all;
}

std::unique_ptr<Device> open_emulator(const DeviceInfo& info) { return std::make_unique<Emulator>(info); }

}  // namespace tiletune
