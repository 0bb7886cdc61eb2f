#pragma once

#include "reference/reference.hpp"

namespace tiletune::reference {

Reference interpolate();

}  // namespace tiletune::reference
