#pragma once

#include <functional>

#include "tuner/standing.hpp"

namespace tiletune {

/// The indices of the results that deserve a race: the fastest few of ours, and of the vendor library's.
std::vector<size_t> choose_finalists(const std::vector<Result>& results);

/// Whether a race among these very results, or more, has already named their winners.
bool is_settled(const std::vector<Result>& results, const std::vector<Race>& races);

/// Takes one sample. `inspect` asks for a check of what the calls wrote.
using Sampler = std::function<double(bool inspect)>;

struct Runner {
  Sampler sample;
  bool contends = false;  ///< Whether its place is in question, unlike the control's.
};

/// Samples all runners in turns until the order at the front is clear, or is a tie. Returns each one's samples.
std::vector<std::vector<double>> run_rounds(const std::vector<Runner>& runners);

}  // namespace tiletune
