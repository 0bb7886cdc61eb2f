#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tuner/statistics.hpp"

namespace tiletune {

enum class Status : uint8_t { passed, wrong, crashed, timeout, compile_error, unsupported, skipped, unverified };

constexpr std::array<std::string_view, 8> status_names{"passed",        "wrong",       "crashed", "timeout",
                                                       "compile_error", "unsupported", "skipped", "unverified"};

constexpr std::string_view name_of(Status status) { return status_names.at(static_cast<size_t>(status)); }

constexpr bool is_failure(Status status) { return status > Status::passed && status < Status::unsupported; }

/// Starts the reason for a result that was right once, and wrong when called again and again.
constexpr std::string_view after_timing = "after the timed calls";

/// The reason for a candidate that a search never came to.
constexpr std::string_view out_of_budget = "untried within the budget";

/// A verdict against a candidate, on its way from where it was reached to where it is recorded.
struct Fault : std::runtime_error {
  Fault(Status status, const std::string& reason) : runtime_error(reason), status(status) {}

  Status status;
};

/// What became of one candidate on one problem.
struct Result {
  std::string strategy;
  std::string tiling;
  bool vendor = false;
  bool approximate = false;
  Status status = Status::passed;
  std::string reason;
  std::string reproduce;  ///< A command, for failures.
  std::vector<double> samples_us;

  std::string fingerprint;  ///< Of the plan and all that it was built from.
  int64_t id = 0;           ///< In the store.
  bool reused = false;

  /// Tells it from the problem's other candidates.
  [[nodiscard]] std::string candidate() const { return strategy + ' ' + tiling; }
  /// Whether this fails a run. A vendor library's failures do not.
  [[nodiscard]] bool fails() const { return is_failure(status) && !vendor; }
  [[nodiscard]] bool is_timed() const { return status == Status::passed && !samples_us.empty(); }
  [[nodiscard]] std::optional<double> time_us() const {
    return is_timed() ? std::optional(median(samples_us)) : std::nullopt;
  }
};

}  // namespace tiletune
