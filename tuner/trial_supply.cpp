#include "tuner/trial_supply.hpp"

namespace tiletune {

TrialSupply::Order TrialSupply::order(const Problem& problem, const reference::InputKind& kind, uint64_t seed,
                                      bool fenced) {
  auto make = [&problem, kind, seed, fenced] { return make_trial(problem, kind, seed, fenced); };
  // Each also holds a thread and a descriptor, so even the smallest has a price.
  const double bytes = std::max(trial_bytes(problem), 0x1p26);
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
