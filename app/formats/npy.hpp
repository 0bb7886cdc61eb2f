#pragma once

#include <string>

#include "catalogue/operand.hpp"
#include "reference/tensor.hpp"

// NumPy's .npy files, which hold an operand in its logical shape, as f32 or for indices as u32.
namespace tiletune {

/// Axes of extent one may be left out. Throws an InputError that names the file.
reference::Tensor read_npy(const std::string& path, const Operand& operand);

std::string as_npy(const reference::Tensor& values, const Operand& operand);

}  // namespace tiletune
