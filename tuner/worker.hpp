#pragma once

#include <memory>

#include "tuner/system/process.hpp"
#include "tuner/trial.hpp"

namespace tiletune {

/// A Bench in a process of its own. A job that crashes or overruns its deadline becomes a Fault, and the next one
/// gets a new process with the same trial.
class Worker {
 public:
  explicit Worker(BenchSetup setup) : setup_(std::move(setup)) {}

  /// Starts the process early, so that a GPU's context comes up while kernels compile.
  void start();
  void use(Trial trial);

  void validate(const Job& job, double seconds) { ask(ValidateRequest{job}, seconds); }
  Reply sample(const SampleRequest& request, double seconds) { return ask(request, seconds); }
  std::vector<std::string> evaluate(const Job& job, double seconds) {
    return ask(EvaluateRequest{job}, seconds).outputs;
  }

 private:
  void load_trial();
  Reply ask(const WorkerRequest& request, double seconds);
  Reply next_reply(std::optional<double> seconds);

  BenchSetup setup_;
  Trial trial_;
  std::unique_ptr<Helper> process_;
  bool opened_ = false;
  bool loaded_ = false;
};

/// The other side.
[[noreturn]] void serve_as_worker();

}  // namespace tiletune
