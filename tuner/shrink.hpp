#pragma once

#include "tuner/session.hpp"

namespace tiletune {

/// Simplifies a problem step by step for as long as the candidate still fails on it in the same way.
/// Returns the standing of the last such problem, with that one result; nothing if no simpler problem fails.
std::optional<Standing> shrink(Session& session, const Problem& problem, const Strategy& strategy,
                               const Result& failure);

}  // namespace tiletune
