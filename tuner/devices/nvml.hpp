#pragma once

#include <optional>
#include <string>

#include "tuner/environment.hpp"

namespace tiletune {

/// The clocks of the card at this PCI address. Nothing without NVML, which a container may leave out.
std::optional<Clocks> read_clocks(const std::string& bus_id);

}  // namespace tiletune
