#pragma once

#include "reference/reference.hpp"

namespace tiletune::reference {

Reference reduce();

}  // namespace tiletune::reference
