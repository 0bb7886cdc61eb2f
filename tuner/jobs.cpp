#include "tuner/jobs.hpp"

#include <algorithm>

#include "kernels/sources.hpp"
#include "kernels/vendor/module.hpp"
#include "tuner/hash.hpp"
#include "tuner/operand_sets.hpp"

namespace tiletune {

PendingJob::PendingJob(const Plan& plan, CompilePool& pool)
    : job_{.fingerprint = fingerprint(plan, pool.toolchain()), .plan = plan} {
  for (const Launch& launch : plan.launches) {
    binaries_.push_back(pool.request(launch.kernel));
  }
}

const Job& PendingJob::wait() {
  while (job_.binaries.size() < binaries_.size()) {
    job_.binaries.push_back(binaries_[job_.binaries.size()].get());
  }
  return job_;
}

const Job& PendingJob::require() {
  job_.binaries = wait_for_all(binaries_);
  return job_;
}

std::string fingerprint(const Plan& plan, const Toolchain& toolchain) {
  std::string parts = encode(plan);
  for (const Launch& launch : plan.launches) {
    parts += kernel_key(launch.kernel, toolchain);
  }
  if (plan.vendor) {
    parts += std::get<const vendor::Module*>(vendor::load_module(plan.vendor->module))->version();
  }
  return hash_of(parts);
}

std::vector<SourceFile> sources_of(const Plan& plan) {
  std::vector<SourceFile> files;
  for (size_t index = 0; index < plan.launches.size(); ++index) {
    const Kernel& kernel = plan.launches[index].kernel;
    files.push_back({.path = fmt::format("launch_{}.cu", index),
                     .text = fmt::format("{}// Entry: {}\n", kernel.source, kernel.entry)});
    for (const EmbeddedFile& file : embedded_dependencies(kernel.source)) {
      files.push_back({.path = std::string(file.path), .text = std::string(file.text)});
    }
    if (kernel.user_files) {
      files.insert(files.end(), kernel.user_files->begin(), kernel.user_files->end());
    }
  }
  return files;
}

std::vector<CompilePool::Binary> request_inspectors(const Problem& problem, const DeviceInfo& device,
                                                    CompilePool& pool) {
  std::vector<CompilePool::Binary> binaries;
  if (device.kind == DeviceKind::cuda) {
    for (const Operand& operand : problem.operands) {
      binaries.push_back(pool.request(inspector_for(operand)));
    }
  }
  return binaries;
}

std::vector<std::string> wait_for_all(const std::vector<CompilePool::Binary>& binaries) {
  std::vector<std::string> paths;
  try {
    std::ranges::transform(binaries, std::back_inserter(paths), [](const auto& binary) { return binary.get(); });
  } catch (const Fault& fault) {
    throw MachineError("the compiler rejects one of tiletune's own kernels: {}", fault.what());
  }
  return paths;
}

}  // namespace tiletune
