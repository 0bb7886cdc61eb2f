#pragma once

#include "kernels/measure/probes.hpp"
#include "tuner/jobs.hpp"
#include "tuner/standing.hpp"
#include "tuner/worker.hpp"

namespace tiletune {

/// Measures what the device can do at best.
class CeilingSurvey {
 public:
  /// Orders the probes' kernels.
  CeilingSurvey(const DeviceInfo& device, CompilePool& pool);

  Ceilings run(Worker& worker);

 private:
  std::vector<measure::Probe> probes_;
  std::vector<PendingJob> jobs_;
};

}  // namespace tiletune
