#include "catalogue/operation.hpp"

#include <algorithm>

#include "catalogue/conv.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/interpolate.hpp"
#include "catalogue/matmul.hpp"
#include "catalogue/reduce.hpp"
#include "catalogue/text.hpp"

namespace tiletune {

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all{matmul_operation(), conv_operation(), reduce_operation(),
                                          interpolate_operation()};
  return all;
}

const Operation& operation_named(std::string_view name) {
  const std::string wanted = lower_case(name);
  if (const auto found = std::ranges::find(operations(), wanted, &Operation::name); found != operations().end()) {
    return *found;
  }
  std::vector<std::string> known;
  std::ranges::transform(operations(), std::back_inserter(known), &Operation::name);
  throw InputError("{}", unknown_name("op", wanted, known));
}

}  // namespace tiletune
