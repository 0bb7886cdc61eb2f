#include "tuner/trial_supply.hpp"

#include <fcntl.h>

#include <algorithm>
#include <numeric>

namespace tiletune {
namespace {

/// Each also holds a descriptor and perhaps a thread, so even the smallest has a price.
double price_of(const Problem& problem) { return std::max(trial_bytes(problem), 0x1p25); }

Trial copy_of(const Trial& trial) {
  return {.header = trial.header,
          .file = Descriptor(checked(fcntl(trial.file.number(), F_DUPFD_CLOEXEC, 0), "keep a trial"))};
}

}  // namespace

Trial TrialSupply::make(const Problem& problem, const reference::InputKind& kind, uint64_t seed, bool fenced) {
  if (price_of(problem) > kept_bytes_) {
    return make_trial(problem, kind, seed, fenced);
  }
  const std::scoped_lock lock(mutex_);
  const auto kept = std::ranges::find_if(kept_, [&](const Kept& one) {
    return one.problem == &problem && one.kind.name == kind.name && one.kind.variant == kind.variant;
  });
  if (kept != kept_.end()) {
    return copy_of(kept->trial);
  }
  const auto add_price = [](double sum, const Kept& one) { return sum + price_of(*one.problem); };
  while (std::accumulate(kept_.begin(), kept_.end(), price_of(problem), add_price) > kept_bytes_) {
    kept_.pop_front();
  }
  kept_.push_back({.problem = &problem, .kind = kind, .trial = make_trial(problem, kind, seed, fenced)});
  return copy_of(kept_.back().trial);
}

TrialSupply::Order TrialSupply::order(const Problem& problem, const reference::InputKind& kind, uint64_t seed,
                                      bool fenced) {
  auto make = [this, &problem, kind, seed, fenced] { return this->make(problem, kind, seed, fenced); };
  const double bytes = price_of(problem);
  if (bytes > free_bytes_) {
    return make;
  }
  free_bytes_ -= bytes;
  std::promise<void> made;
  const std::shared_future<void> previous = std::exchange(last_made_, made.get_future().share());
  // The budget comes back when the order is dropped, whether or not it was ever taken.
  const std::shared_ptr<std::future<Trial>> trial(
      new std::future(std::async(std::launch::async,
                                 [make, previous, made = std::move(made)]() mutable {
                                   const std::promise<void> ready_on_return = std::move(made);
                                   if (previous.valid()) {
                                     previous.wait();
                                   }
                                   return make();
                                 })),
      [this, bytes](const std::future<Trial>* finished) {
        delete finished;
        free_bytes_ += bytes;
      });
  return [trial] { return trial->get(); };
}

}  // namespace tiletune
