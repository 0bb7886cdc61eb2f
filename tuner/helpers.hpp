#pragma once

namespace tiletune {

/// The tuner starts its workers and compilers by running the current program again, so any program that uses it
/// must call this first. Returns only if this process is not such a helper.
void serve_if_helper(int count, char** arguments);

}  // namespace tiletune
