#pragma once

#include "tuner/devices/compile_pool.hpp"

namespace tiletune {

/// A job whose kernels may still be compiling.
class PendingJob {
 public:
  PendingJob() = default;
  /// Asks the pool for the plan's kernels.
  PendingJob(const Plan& plan, CompilePool& pool);

  /// Throws a Fault if a kernel does not compile.
  const Job& wait();
  /// The same for a job of tiletune's own, where that is a MachineError.
  const Job& require();

 private:
  Job job_;
  std::vector<CompilePool::Binary> binaries_;
};

/// Changes with the plan, its kernels' sources, the toolchain, and the version of its vendor library.
std::string fingerprint(const Plan& plan, const Toolchain& toolchain);

/// All that the plan's kernels are compiled from.
std::vector<SourceFile> sources_of(const Plan& plan);

/// The kernels by which a GPU compares each operand. Other devices need none.
std::vector<CompilePool::Binary> request_inspectors(const Problem& problem, const DeviceInfo& device,
                                                    CompilePool& pool);

/// For kernels that are part of tiletune, and so have no excuse. Throws a MachineError.
std::vector<std::string> wait_for_all(const std::vector<CompilePool::Binary>& binaries);

}  // namespace tiletune
