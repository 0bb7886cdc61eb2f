#pragma once

#include <set>

#include <map>

#include "tuner/candidates.hpp"
#include "tuner/search.hpp"
#include "tuner/standing.hpp"

namespace tiletune {

/// The search of one problem's whole space, a round at a time.
class Quest {
 public:
  Quest(const Problem& problem, const DeviceInfo& device, Selection selection);

  /// Has the first round try a candidate, if the space has it.
  void suggest(const Result& result);
  /// The same for a result in the store, provided that it can be reused. Returns whether it can.
  bool recall(const Result& stored, const Toolchain& toolchain);

  [[nodiscard]] bool is_exhausted() const { return has_begun_ && search_->remaining() == 0; }
  /// All that were tried before, and a few more. The first round has the vendor library's and the suggested ones.
  std::vector<Candidate> next_round();
  void learn(Standing standing);

  /// After the last round that was run.
  [[nodiscard]] const Standing& standing() const { return standing_; }
  /// The same, with the untried candidates as skipped.
  [[nodiscard]] Standing conclusion() const;

 private:
  struct Option {
    const Strategy* strategy;
    Tiling tiling;
  };

  [[nodiscard]] Candidate candidate(const Option& option) const;

  const Problem& problem_;
  const DeviceInfo& device_;
  /// Plans are made again when they are needed, as thousands of them would fill the memory.
  std::vector<Option> options_;
  std::map<std::string, size_t> places_;
  std::unique_ptr<Search> search_;
  /// What is not searched for: the vendor library's candidates, and a refusal for each strategy that has only those.
  std::vector<Option> fixtures_;
  std::vector<size_t> chosen_;
  std::set<std::string> measured_;
  Standing standing_;
  bool has_begun_ = false;
};

}  // namespace tiletune
