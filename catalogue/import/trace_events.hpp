#pragma once

#include <array>

#include "catalogue/import/formats.hpp"

namespace tiletune::import {

/// An operator's arguments, as four lists with a slot for each. A slot is its numbers or its text, and ends in a tab.
struct Arguments {
  enum List : uint8_t { dims, strides, types, values };

  std::array<std::string, 4> lists;
};

/// An event of the category `cpu_op`.
struct OperatorEvent {
  std::string name;
  std::string thread;
  std::string start_us;
  std::string duration_us;
  Arguments arguments;
  int64_t line = 0;
  int64_t index = 0;  ///< Among all events.
};

/// Streams through a trace. Throws an InputError if it is not JSON, or beyond a limit.
void read_operator_events(const Blocks& blocks, const std::string& file,
                          const std::function<void(const OperatorEvent&)>& visit);

}  // namespace tiletune::import
