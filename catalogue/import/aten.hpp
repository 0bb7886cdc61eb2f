#pragma once

#include "catalogue/import/trace_events.hpp"

// PyTorch's operators as problems.
namespace tiletune::import::aten {

/// Whether this is a convolution, a product, a reduction or a resampling, at the level where its arguments are plain.
bool is_of_interest(std::string_view name, const Arguments& arguments);

/// A convolution's backward call is an entry for each gradient that it computes.
void offer_call(const std::string& name, const Arguments& arguments, const std::string& place, int64_t repeats,
                Intake& intake);

}  // namespace tiletune::import::aten
