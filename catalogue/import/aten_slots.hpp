#pragma once

#include "catalogue/import/trace_events.hpp"

namespace tiletune::import::aten {

struct Tensor {
  Extents shape;
  Extents strides;
  std::string dtype;

  /// With the second axis moved to the end, which is our logical order.
  [[nodiscard]] Extents strides_with_channels_last() const;
};

/// A call's arguments by position. Whatever is missing or has no equivalent throws a Skip.
class Slots {
 public:
  explicit Slots(const Arguments& arguments);

  [[nodiscard]] size_t size() const { return lists_[Arguments::types].size(); }
  [[nodiscard]] bool is_tensor(size_t slot) const;
  [[nodiscard]] bool is_list(size_t slot) const { return at(Arguments::types, slot) == "ScalarList"; }
  [[nodiscard]] bool is_scalar(size_t slot) const { return at(Arguments::types, slot) == "Scalar"; }
  [[nodiscard]] Extents shape(size_t slot) const;
  [[nodiscard]] Tensor tensor(size_t slot) const;

  /// The items of a list, or a scalar as one item. None has no items.
  [[nodiscard]] std::vector<std::string_view> items(size_t slot) const;
  [[nodiscard]] Extents numbers(size_t slot) const;
  [[nodiscard]] int64_t number(size_t slot) const;
  [[nodiscard]] std::vector<double> reals(size_t slot) const;
  [[nodiscard]] bool flag(size_t slot, size_t item = 0) const;

 private:
  [[nodiscard]] std::string_view at(Arguments::List list, size_t slot) const;

  std::array<std::vector<std::string_view>, 4> lists_;
};

}  // namespace tiletune::import::aten
