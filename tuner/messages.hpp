#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernels/plan.hpp"
#include "reference/reference.hpp"
#include "tuner/environment.hpp"
#include "tuner/result.hpp"

// What passes between tiletune and its helper processes.
namespace tiletune {

/// A plan with a compiled file for each launch.
struct Job {
  std::string fingerprint;
  Plan plan;
  std::vector<std::string> binaries;
};

struct BenchSetup {
  DeviceInfo device;
  bool fenced = false;  ///< Operands end at an unmapped page, in place of a guard band.
  bool warm = false;    ///< Timed calls reuse the same operands.
};

/// Describes the shared memory that comes with it.
struct TrialHeader {
  std::string problem_line;  ///< Empty for plans that have no operands.
  std::string kind;
  std::vector<reference::Allowance> allowances;  ///< For each operand.
  std::vector<std::string> inspectors;           ///< For each operand, where a GPU compares: a compiled file.
};

struct ValidateRequest {
  Job job;
};

struct SampleRequest {
  Job job;
  int samples = 1;
  std::optional<double> give_up_above_us;
  bool inspect = false;         ///< Check what the timed calls wrote.
  bool racing = false;          ///< More samples will follow, so the recorded calls are kept.
  std::optional<Job> eviction;  ///< Empties the cache, for a job with operands that are to be cold.
};

struct EvaluateRequest {
  Job job;
};

using WorkerRequest = std::variant<BenchSetup, TrialHeader, ValidateRequest, SampleRequest, EvaluateRequest>;

struct CompileRequest {
  DeviceKind target = DeviceKind::cpu;
  int architecture = 0;
  bool line_information = false;
  std::string source;
  std::string entry;
  std::vector<SourceFile> user_files;
  std::string include_folder;
  std::string output;
};

struct Reply {
  Status status = Status::passed;
  bool machine_error = false;
  std::string reason;
  std::vector<double> samples_us;
  std::optional<Clocks> clocks;      ///< After a race's last sample.
  std::vector<std::string> outputs;  ///< The image of each output.
};

/// Defined for WorkerRequest, CompileRequest and Plan. A plan is encoded without its kernels.
template <class T>
std::string encode(const T& value);

template <class T>
T decode(const std::string& bytes);

/// Runs `work`, and makes a reply of whatever it throws.
std::string reply_with(const std::function<Reply()>& work);

/// Throws what the helper caught, or returns its reply.
Reply accept_reply(const std::string& bytes);

}  // namespace tiletune
