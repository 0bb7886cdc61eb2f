#include "tuner/standing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

/// A result leads from winning its side of a race until it loses one.
/// Leaders that have never met, such as two users' kernels that were run apart, are ranked by their times.
std::optional<size_t> winner(std::vector<Result>& results, const std::vector<Race>& races, bool vendor) {
  std::map<int64_t, size_t> contenders;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].is_timed() && results[i].vendor == vendor) {
      contenders[results[i].id] = i;
    }
  }
  const auto time = [&](size_t i) { return median(results[i].samples_us); };
  std::set<size_t> leaders;
  for (const Race& race : races) {
    std::vector<size_t> raced;
    for (const Race::Entry& entry : race.entries) {
      if (const auto found = contenders.find(entry.result); found != contenders.end()) {
        results[found->second].samples_us = entry.samples_us;
        leaders.erase(found->second);
        raced.push_back(found->second);
      }
    }
    if (!raced.empty()) {
      leaders.insert(std::ranges::min(raced, {}, time));
    }
  }
  return leaders.empty() ? std::nullopt : std::optional(std::ranges::min(leaders, {}, time));
}

}  // namespace

Floor floor_of(const Problem& problem, const Ceilings& ceilings, const DeviceInfo& device, Timing timing) {
  const bool on_tensor_cores = problem.dtype != DType::f32;
  const double tensor_flops = on_tensor_cores ? ceilings.tensor_flops * 2 / size_of(problem.dtype) : 0;
  // No probe reaches the rate of tcgen05, and a lower one would give a floor that a kernel can pass.
  const double computing =
      on_tensor_cores && has_tcgen05(device) ? 0 : problem.flops / std::max(ceilings.fma_flops, tensor_flops);
  const double moving = problem.bytes() / ceilings.bytes;
  const bool cached = timing == Timing::warm && problem.bytes() <= static_cast<double>(device.cache_bytes);
  return {.time_us = std::max({computing, cached ? 0 : moving, 1 / ceilings.launches}),
          .compute_bound = computing > moving};
}

std::optional<Floor> Standing::floor() const {
  const std::optional<Ceilings> ceilings = is_timed() ? environment->ceilings : std::nullopt;
  if (!ceilings) {
    return std::nullopt;
  }
  return floor_of(problem, *ceilings, environment->device, environment->timing);
}

std::optional<double> Standing::floor_us() const {
  const std::optional<Floor> lowest = floor();
  return lowest ? std::optional(lowest->time_us) : std::nullopt;
}

std::optional<double> Standing::time_of(std::optional<size_t> result) const {
  return result ? results[*result].time_us() : std::nullopt;
}

int64_t Standing::untried() const { return std::ranges::count(results, out_of_budget, &Result::reason); }

int64_t Standing::count(Status status) const { return std::ranges::count(results, status, &Result::status); }

bool Standing::exercised() const {
  return std::ranges::any_of(results,
                             [](const Result& result) { return result.status == Status::passed || result.fails(); });
}

bool Standing::fails() const {
  return (!exercised() && untried() == 0) || std::ranges::any_of(results, &Result::fails);
}

void Standing::decide(const std::vector<Race>& races) {
  best = winner(results, races, false);
  vendor = winner(results, races, true);
  for (const Race& race : races) {
    if (best && std::ranges::count(race.entries, results[*best].id, &Race::Entry::result) > 0) {
      control_us = race.control_us;
      clocks = race.clocks;
    }
  }
}

Standings each_of(const std::vector<Standing>& standings) {
  return [&standings](const auto& visit) { std::ranges::for_each(standings, visit); };
}

}  // namespace tiletune
