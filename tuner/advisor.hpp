#pragma once

#include <set>
#include <unordered_map>

#include "tuner/candidates.hpp"
#include "tuner/store/archive.hpp"

namespace tiletune {

enum class Match : uint8_t { exact, bucket, inferred };

constexpr std::string_view name_of(Match match) {
  return std::array<std::string_view, 3>{"exact", "bucket", "inferred"}.at(static_cast<size_t>(match));
}

/// A candidate that exists and has not failed.
struct Advice {
  Match match = Match::inferred;
  const Strategy* strategy = nullptr;
  Tiling tiling;
  Result result;
  /// Where that result is from. Inferred advice has none.
  std::shared_ptr<const Standing> evidence;

  /// Nothing, if the candidate cannot run this problem.
  [[nodiscard]] std::optional<Plan> plan_for(const Problem& problem, const DeviceInfo& device) const {
    return strategy->is_for(problem) ? make_candidate(*strategy, tiling, problem, device).plan : std::nullopt;
  }
  /// Whether it was measured with other sources or rules than this program's.
  [[nodiscard]] bool is_from_other_sources() const;
};

/// Says which candidate to use on one device, which need not be present. Vendor libraries are never advised.
class Advisor {
 public:
  /// Without an archive, all advice is inferred.
  Advisor(Archive* archive, DeviceInfo device, Selection selection);

  [[nodiscard]] const DeviceInfo& device() const { return device_; }

  /// An exact hit, else the bucket's fastest that can run the problem, else an inferred default.
  std::optional<Advice> advise(const Problem& problem);

  /// The winner of this very problem, or the next fastest if the winner is gone.
  std::optional<Advice> exact(const Standing& standing);
  /// Visits what the largest problems with this one's key have passed, the least time for each flop first, until
  /// `visit` returns false. A standing that is `at_hand` is not read again.
  void each_in_bucket(const Problem& problem, const std::function<bool(const Advice&)>& visit,
                      const Standing* at_hand = nullptr);
  std::optional<Advice> from_bucket(const Problem& problem);
  /// The default tiling that the strategies' own estimates favour.
  std::optional<Advice> inferred(const Problem& problem);

  /// The strategies that would have won an exact hit, but are not among the selected ones.
  [[nodiscard]] const std::set<std::string>& missed_strategies() const { return missed_; }

 private:
  std::optional<Advice> resolve(const Result& result);
  bool has_failed_anywhere(const Result& result);

  Archive* archive_;
  DeviceInfo device_;
  Selection selection_;
  std::map<const Strategy*, std::unordered_map<std::string, Tiling>> tilings_;
  std::unordered_map<std::string, bool> failed_;
  std::set<std::string> missed_;
};

}  // namespace tiletune
