#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "tuner/operand_sets.hpp"

namespace tiletune {

/// Runs plans on a device, against one trial at a time. It lives in the worker, where a kernel may kill it.
/// Each method that takes a job throws a Fault if the job is at fault.
class Bench {
 public:
  Bench(BenchSetup setup, std::unique_ptr<Device> device) : setup_(std::move(setup)), device_(std::move(device)) {}

  void load(const TrialHeader& header, const Descriptor& file);

  /// One call on poisoned outputs and workspace, and a check of all memory afterwards.
  void validate(const Job& job);
  /// The same without the check. Returns the image of each output.
  std::vector<std::string> evaluate(const Job& job);
  /// Microseconds a call.
  std::vector<double> sample(const SampleRequest& request);
  std::optional<Clocks> clocks() { return device_->clocks(); }

 private:
  struct Workspace {
    Memory memory;
    Image image;
  };

  /// A run of calls, ready to be timed again and again.
  struct Recording {
    Workspace workspace;
    int calls = 1;
    std::function<double()> replay;
  };

  Workspace workspace_for(const Plan& plan);
  void inspect_guards(const Workspace& workspace);
  void inspect(const Job& job, const Workspace& workspace, int sets);
  /// One call of the whole plan on each of the first `sets` sets of operands.
  std::vector<std::function<void()>> bind(const Job& job, const Workspace& workspace, int sets);
  Workspace call_once(const Job& job);
  void allocate_sets();
  Recording record(const Job& job, const Workspace& workspace, int calls);
  /// Finds how many calls make a sample. Where that is one, the call that showed it is added to `samples`.
  Recording record_sample(const Job& job, const Workspace& workspace, std::vector<double>& samples);
  void prepare_eviction(const Job& job);
  /// Brings a card that has been idle back to its working clocks.
  void warm_up(const Recording& recording);
  double replay(const Recording& recording);

  BenchSetup setup_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<OperandSets> operands_;
  Memory spare_workspace_;
  int64_t spare_workspace_bytes_ = 0;
  std::map<std::string, Recording> recordings_;
  std::function<void()> evict_cache_;
  std::chrono::steady_clock::time_point last_replay_;
};

}  // namespace tiletune
