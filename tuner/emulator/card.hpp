#pragma once

#include <span>

#include "tuner/emulator/kernel.hpp"

namespace tiletune::emulator {

using ptx::Triple;

constexpr int64_t volume_of(const Triple& size) { return size[0] * size[1] * size[2]; }

/// The limits of an emulated GPU.
struct Card {
  int architecture;
  int multiprocessors;
  int shared_bytes_per_block;
  int warps_per_multiprocessor;
  int blocks_per_multiprocessor;
};

/// An H100, an L40S and an A100.
constexpr std::array<Card, 3> cards{
    {{90, 132, 227 << 10, 64, 32}, {89, 142, 99 << 10, 48, 24}, {80, 108, 163 << 10, 64, 32}}};

/// Throws a MachineError if there is none.
const Card& card_for(int architecture);

struct LaunchConfig {
  Triple grid{1, 1, 1};
  Triple block{1, 1, 1};
  int64_t shared_bytes = 0;
  std::optional<Triple> cluster;  ///< A kernel may also fix it.
  bool is_cooperative = false;
  /// With programmatic stream serialisation: unordered with the launch before it, until griddepcontrol.wait.
  bool is_dependent = false;
  /// The warp instructions after which a block counts as hung.
  int64_t steps_per_block = INT64_MAX;
};

Triple cluster_size(const Kernel& kernel, const LaunchConfig& config);

/// How many blocks a multiprocessor holds at once.
int resident_blocks(const Card& card, const Kernel& kernel, int64_t threads, int64_t shared_bytes);

struct LaunchRefusal {
  enum class Kind : uint8_t { invalid, out_of_resources, cluster_size, too_large_to_cooperate, other_architecture };

  Kind kind;
  std::string reason;
};

/// Why a driver would refuse this launch, if it would.
std::optional<LaunchRefusal> refusal_of(const Card& card, const Kernel& kernel, const LaunchConfig& config);

}  // namespace tiletune::emulator
