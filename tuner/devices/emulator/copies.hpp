#pragma once

#include "kernels/plan.hpp"
#include "tuner/devices/emulator/ordering.hpp"

namespace tiletune::emulator {

/// Writes the emulator's own form of a tensor map into its 128 bytes.
void encode_tensor_map(const TensorMapRecipe& recipe, std::byte* base, void* map);

/// When the work that the running unit now adds to this queue will be over.
Moment end_of_open_group(Queue queue);

}  // namespace tiletune::emulator
