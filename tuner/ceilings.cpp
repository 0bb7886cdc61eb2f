#include "tuner/ceilings.hpp"

#include <algorithm>

namespace tiletune {
namespace {

constexpr int samples = 9;
constexpr double deadline = 60;

}  // namespace

CeilingSurvey::CeilingSurvey(const DeviceInfo& device, CompilePool& pool) : probes_(measure::ceiling_probes(device)) {
  for (const measure::Probe& probe : probes_) {
    jobs_.emplace_back(probe.plan, pool);
  }
}

Ceilings CeilingSurvey::run(Worker& worker) {
  worker.start();
  std::ranges::for_each(jobs_, &PendingJob::require);
  worker.use(empty_trial());
  std::array<double, 4> highest{};
  for (size_t i = 0; i < probes_.size(); ++i) {
    try {
      // A ceiling is what the device did when nothing was in its way.
      const double time =
          std::ranges::min(worker.sample({.job = jobs_[i].require(), .samples = samples}, deadline).samples_us);
      double& ceiling = highest.at(static_cast<size_t>(probes_[i].ceiling));
      ceiling = std::max(ceiling, probes_[i].amount / time);
    } catch (const Fault& fault) {
      throw MachineError("cannot measure the device's ceilings: {}", fault.what());
    }
  }
  return {.launches = highest[0], .bytes = highest[1], .fma_flops = highest[2], .tensor_flops = highest[3]};
}

}  // namespace tiletune
