#pragma once

#include "reference/reference.hpp"

namespace tiletune::reference {

Reference matmul();

}  // namespace tiletune::reference
