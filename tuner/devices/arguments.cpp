#include "tuner/devices/arguments.hpp"

#include <cstring>
#include <numeric>

#include "kernels/arch/target.cuh"

namespace tiletune {

BoundArguments::BoundArguments(const std::vector<Argument>& arguments, const Buffers& buffers,
                               const EncodeTensorMap& encode) {
  const auto blocks_for = [](const Argument& argument) -> size_t {
    const auto* bytes = std::get_if<Bytes>(&argument);
    return bytes != nullptr ? ceil_div(bytes->size(), sizeof(Block)) : 1;
  };
  blocks_.resize(std::transform_reduce(arguments.begin(), arguments.end(), size_t{0}, std::plus(), blocks_for));
  Block* next = blocks_.data();
  for (const Argument& argument : arguments) {
    if (const auto* address = std::get_if<Address>(&argument)) {
      const std::byte* pointer = buffers.at(*address);
      std::memcpy(next, static_cast<const void*>(&pointer), sizeof pointer);
    } else if (const auto* recipe = std::get_if<TensorMapRecipe>(&argument)) {
      encode(*recipe, buffers.at(recipe->base), next);
    } else {
      std::memcpy(next, std::get<Bytes>(argument).data(), std::get<Bytes>(argument).size());
    }
    pointers_.push_back(next);
    next += blocks_for(argument);
  }
}

}  // namespace tiletune
