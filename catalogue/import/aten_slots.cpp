#include "catalogue/import/aten_slots.hpp"

#include <algorithm>

#include "catalogue/errors.hpp"
#include "catalogue/import/entry.hpp"
#include "catalogue/text.hpp"

namespace tiletune::import::aten {
namespace {

constexpr const char* unexpected = "the arguments are not those that the operator is known to take";

std::vector<std::string_view> items_of(std::string_view slot) {
  std::vector<std::string_view> items = split(slot.starts_with('[') ? slot.substr(1, slot.size() - 2) : slot, ',');
  std::ranges::transform(items, items.begin(), trimmed);
  std::erase(items, "");
  return items;
}

Extents numbers_of(const std::vector<std::string_view>& items) {
  Extents numbers;
  std::ranges::transform(items, std::back_inserter(numbers), whole_number);
  return numbers;
}

}  // namespace

Extents Tensor::strides_with_channels_last() const {
  Extents moved = strides;
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  return moved;
}

Slots::Slots(const Arguments& arguments) {
  for (size_t list = 0; list < lists_.size(); ++list) {
    lists_.at(list) = split(arguments.lists.at(list), '\t');
    lists_.at(list).pop_back();
  }
}

std::string_view Slots::at(Arguments::List list, size_t slot) const {
  return slot < lists_.at(list).size() ? lists_.at(list)[slot] : "";
}

bool Slots::is_tensor(size_t slot) const {
  return !at(Arguments::types, slot).empty() && !is_scalar(slot) && !is_list(slot);
}

Extents Slots::shape(size_t slot) const { return numbers_of(items_of(at(Arguments::dims, slot))); }

Tensor Slots::tensor(size_t slot) const {
  static const std::map<std::string_view, std::string> types{
      {"float", "f32"}, {"c10::Half", "f16"}, {"c10::BFloat16", "bf16"}};
  if (!is_tensor(slot)) {
    throw Skip(size() == 0 ? "a call has no shapes; record with record_shapes=True" : unexpected);
  }
  const auto type = types.find(at(Arguments::types, slot));
  if (type == types.end()) {
    throw Skip("the type is not f32, f16 or bf16", excerpt(at(Arguments::types, slot)));
  }
  if (lists_[Arguments::strides].empty()) {
    throw Skip(
        "the trace has no Input Strides, which tell transposes and layouts; record it again with a newer PyTorch and "
        "record_shapes=True");
  }
  Tensor tensor{
      .shape = shape(slot), .strides = numbers_of(items_of(at(Arguments::strides, slot))), .dtype = type->second};
  if (tensor.shape.size() != tensor.strides.size()) {
    throw Skip("a tensor has no strides, as a sparse one");
  }
  if (tensor.shape.empty() || std::ranges::min(tensor.shape) < 1) {
    throw Skip("a tensor is empty, or has no axes");
  }
  return tensor;
}

std::vector<std::string_view> Slots::items(size_t slot) const {
  if (lists_[Arguments::values].empty()) {
    throw Skip("the trace has no Concrete Inputs; record it again with a newer PyTorch and record_shapes=True");
  }
  return items_of(at(Arguments::values, slot));
}

Extents Slots::numbers(size_t slot) const { return numbers_of(items(slot)); }

int64_t Slots::number(size_t slot) const {
  const Extents all = numbers(slot);
  if (all.size() != 1) {
    throw Skip(unexpected);
  }
  return all.front();
}

std::vector<double> Slots::reals(size_t slot) const {
  std::vector<double> reals;
  for (const std::string_view item : items(slot)) {
    reals.push_back(std::strtod(std::string(item).c_str(), nullptr));
  }
  return reals;
}

bool Slots::flag(size_t slot, size_t item) const {
  const std::vector<std::string_view> all = items(slot);
  if (item >= all.size()) {
    throw Skip(unexpected);
  }
  return all[item] == "True" || all[item] == "1";
}

}  // namespace tiletune::import::aten
