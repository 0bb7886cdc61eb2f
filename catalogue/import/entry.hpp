#pragma once

#include "catalogue/intake.hpp"

namespace tiletune::import {

/// One call that another tool recorded, in our terms.
struct Entry {
  std::string op;
  Fields fields;  ///< `name` and `count` may be among them.
  /// Of the operands whose strides are known, in logical axis order.
  std::map<std::string, Extents> strides;
  /// Layouts and transposes that might explain those strides. Of those that do so equally well, the first is taken.
  std::vector<Fields> arrangements;
  /// Strides that count in that choice, though the operand itself is packed.
  std::map<std::string, Extents> layout_hints;
  /// Operands that lie as they would under another arrangement.
  std::map<std::string, Fields> borrowed_layouts;
  std::vector<std::string> notes;
};

/// Hands the intake what `translate` returns, or the Skip that it throws, for an entry that occurs `repeats` times.
void offer(Intake& intake, const std::string& place, int64_t repeats, const std::function<Entry()>& translate);

/// Throws a Skip unless the text is a whole number.
int64_t whole_number(std::string_view text);

/// Throws a Skip if it overflows.
int64_t product(int64_t left, int64_t right);

/// A row-major product of these extents, under whichever transposes its strides show.
Entry matmul_entry(int64_t batch, int64_t m, int64_t n, int64_t k);

/// A convolution as frameworks describe it: if it is transposed, the input and the pass are still its own.
struct ConvCall {
  std::string pass;
  bool transposed = false;
  bool bias = false;
  int64_t batch = 1;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  int64_t groups = 1;
  Extents input;
  Extents kernel;
  Extents stride;
  Extents dilation;
  Pairs padding;
  Extents output_padding;
};

/// A transposed convolution is the dgrad of a plain one, whose `x` is its output.
Entry conv_entry(ConvCall call);

/// Merges the reduced axes into one. `strides` may be empty for a packed tensor.
Entry reduce_entry(const std::string& function, const Extents& shape, Extents strides,
                   const std::vector<bool>& reduced);

}  // namespace tiletune::import
