#include "reference/reference.hpp"

#include <map>

#include "reference/conv.hpp"
#include "reference/interpolate.hpp"
#include "reference/matmul.hpp"
#include "reference/reduce.hpp"

namespace tiletune::reference {

const Reference& reference_for(const Problem& problem) {
  static const std::map<std::string, Reference> by_operation{
      {"matmul", matmul()}, {"conv", conv()}, {"reduce", reduce()}, {"interpolate", interpolate()}};
  return by_operation.at(problem.op);
}

}  // namespace tiletune::reference
