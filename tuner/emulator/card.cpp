#include "tuner/emulator/card.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalogue/errors.hpp"
#include "kernels/arch/target.cuh"
#include "tuner/emulator/module.hpp"

namespace tiletune::emulator {
namespace {

using enum LaunchRefusal::Kind;

constexpr int most_threads = 1024;
constexpr Triple largest_block{1024, 1024, 64};
constexpr Triple largest_grid{INT32_MAX, 65535, 65535};
constexpr int largest_cluster = 16;
constexpr int reserved_shared_bytes = 1024;

// A multiprocessor has four register files, and each gives a warp its registers eight at a time.
int warps_that_fit(const Kernel& kernel) {
  constexpr int registers_per_file = 16384;
  return 4 * (registers_per_file / (round_up(std::max(kernel.registers(), 1), 8) * warp_size));
}

template <class... Arguments>
LaunchRefusal refuse(LaunchRefusal::Kind kind, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {.kind = kind, .reason = fmt::format(format, std::forward<Arguments>(arguments)...)};
}

std::optional<LaunchRefusal> refusal_of_block(const Card& card, const Kernel& kernel, const LaunchConfig& config) {
  const ptx::LaunchBounds& bounds = kernel.declaration().bounds;
  const int64_t threads = volume_of(config.block);
  if (threads > most_threads) {
    return refuse(invalid, "a block has {} threads, where the limit is {}", threads, most_threads);
  }
  if (bounds.most_threads && threads > volume_of(*bounds.most_threads)) {
    return refuse(invalid, "a block has {} threads, where the kernel's __launch_bounds__ allow {}", threads,
                  volume_of(*bounds.most_threads));
  }
  if (bounds.required_threads && config.block != *bounds.required_threads) {
    return refuse(invalid, "a block has {} threads, where the kernel requires {}", fmt::join(config.block, "x"),
                  fmt::join(*bounds.required_threads, "x"));
  }
  if (ceil_div(threads, warp_size) > warps_that_fit(kernel)) {
    return refuse(out_of_resources,
                  "a block has {} threads of {} registers, where {} fit; __launch_bounds__({}) caps the registers",
                  threads, kernel.registers(), warps_that_fit(kernel) * warp_size, threads);
  }
  if (const int64_t bytes = kernel.static_shared_bytes() + config.shared_bytes; bytes > card.shared_bytes_per_block) {
    return refuse(invalid, "a block needs {} bytes of shared memory, where the limit is {}", bytes,
                  card.shared_bytes_per_block);
  }
  return std::nullopt;
}

std::optional<LaunchRefusal> refusal_of_cluster(const Card& card, const Kernel& kernel, const LaunchConfig& config) {
  const ptx::LaunchBounds& bounds = kernel.declaration().bounds;
  const Triple cluster = emulator::cluster_size(kernel, config);
  const int64_t most = card.architecture < 90 ? 1 : bounds.largest_cluster.value_or(largest_cluster);
  bool divides_grid = true;
  for (size_t axis = 0; axis < cluster.size(); ++axis) {
    divides_grid = divides_grid && cluster[axis] > 0 && cluster[axis] <= most && config.grid[axis] % cluster[axis] == 0;
  }
  if (!divides_grid || volume_of(cluster) > most) {
    return refuse(LaunchRefusal::Kind::cluster_size,
                  "a cluster of {} must divide the grid of {}, and have up to {} blocks", fmt::join(cluster, "x"),
                  fmt::join(config.grid, "x"), most);
  }
  if (bounds.required_cluster ? cluster != *bounds.required_cluster : bounds.needs_cluster && !config.cluster) {
    return refuse(LaunchRefusal::Kind::cluster_size, "the launch does not have the clusters that the kernel requires");
  }
  return std::nullopt;
}

}  // namespace

const Card& card_for(int architecture) {
  const auto* found = std::ranges::find(cards, architecture, &Card::architecture);
  if (found == cards.end()) {
    throw MachineError("there is no emulator for sm_{}", architecture);
  }
  return *found;
}

Triple cluster_size(const Kernel& kernel, const LaunchConfig& config) {
  return config.cluster.value_or(kernel.declaration().bounds.required_cluster.value_or(Triple{1, 1, 1}));
}

int resident_blocks(const Card& card, const Kernel& kernel, int64_t threads, int64_t shared_bytes) {
  const int64_t by_warps =
      std::min(card.warps_per_multiprocessor, warps_that_fit(kernel)) / ceil_div(threads, warp_size);
  const int64_t by_memory = (card.shared_bytes_per_block + reserved_shared_bytes) /
                            round_up(kernel.static_shared_bytes() + shared_bytes + reserved_shared_bytes, 128);
  return static_cast<int>(
      std::ranges::min(std::array<int64_t, 3>{by_warps, by_memory, card.blocks_per_multiprocessor}));
}

std::optional<LaunchRefusal> refusal_of(const Card& card, const Kernel& kernel, const LaunchConfig& config) {
  const ptx::Module& module = kernel.module().syntax();
  if (module.target > card.architecture || (module.is_specific && module.target != card.architecture)) {
    return refuse(other_architecture, "the kernel is for sm_{}{}", module.target, module.is_specific ? "a" : "");
  }
  for (size_t axis = 0; axis < config.grid.size(); ++axis) {
    if (config.grid[axis] < 1 || config.grid[axis] > largest_grid[axis] || config.block[axis] < 1 ||
        config.block[axis] > largest_block[axis]) {
      return refuse(invalid, "along {} the grid has {} and a block {}, where the limits are {} and {}", "xyz"[axis],
                    config.grid[axis], config.block[axis], largest_grid[axis], largest_block[axis]);
    }
  }
  std::optional<LaunchRefusal> refusal = refusal_of_block(card, kernel, config);
  refusal = refusal ? refusal : refusal_of_cluster(card, kernel, config);
  const int64_t room =
      int64_t{card.multiprocessors} * resident_blocks(card, kernel, volume_of(config.block), config.shared_bytes);
  if (!refusal && config.is_cooperative && volume_of(config.grid) > room) {
    return refuse(too_large_to_cooperate, "a cooperative launch has {} blocks, where {} can be resident",
                  volume_of(config.grid), room);
  }
  return refusal;
}

}  // namespace tiletune::emulator
