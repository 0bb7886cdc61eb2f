#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <string_view>

#include "app/options.hpp"
#include "tuner/standing.hpp"

namespace tiletune {

/// Refuses, before any work is done, an output file that could not be written or would replace the store or a source.
void check_destinations(const Options& options);

/// To `-o` or standard output.
void emit(const Options& options, const std::function<void(std::ostream&)>& write);
void emit(const Options& options, std::string_view text);

/// In the chosen format.
void emit_results(const Options& options, const Standings& standings);

/// Valid UTF-8 with no control character but line ends, so that it cannot steer a terminal or break a document.
std::string printable(std::string_view text);

}  // namespace tiletune
