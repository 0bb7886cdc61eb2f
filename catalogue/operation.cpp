#include "catalogue/operation.hpp"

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
  std::vector<std::string> known;
  for (const Operation& operation : operations()) {
    if (operation.name == wanted) {
      return operation;
    }
    known.push_back(operation.name);
  }
  throw InputError("{}", unknown_name("op", wanted, known));
}

}  // namespace tiletune
