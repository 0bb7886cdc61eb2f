#pragma once

#include "reference/reference.hpp"

namespace tiletune::reference {

Reference conv();

}  // namespace tiletune::reference
