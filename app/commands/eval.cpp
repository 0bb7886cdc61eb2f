#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "app/commands/commands.hpp"
#include "app/formats/npy.hpp"
#include "app/formats/text.hpp"
#include "app/setup.hpp"
#include "reference/rounding.hpp"
#include "tuner/devices/cpu.hpp"
#include "tuner/jobs.hpp"
#include "tuner/system/files.hpp"
#include "tuner/worker.hpp"

namespace tiletune {
namespace {

using reference::Tensor;

/// Reads a list of OPERAND=FILE.
std::map<std::string, std::string> files_by_operand(const std::vector<std::string>& pairs, const Problem& problem,
                                                    bool written) {
  std::vector<std::string> names;
  for (const Operand& operand : problem.operands) {
    if (operand.written == written) {
      names.push_back(operand.name);
    }
  }
  std::map<std::string, std::string> files;
  for (const std::string& pair : pairs) {
    const size_t sign = pair.find('=');
    if (sign == std::string::npos) {
      throw InputError("expected OPERAND=FILE.npy, found {}", excerpt(pair));
    }
    const std::string name = pair.substr(0, sign);
    if (std::ranges::count(names, name) == 0) {
      throw InputError("{}", unknown_name(written ? "output" : "input", name, names));
    }
    if (!files.try_emplace(name, pair.substr(sign + 1)).second) {
      throw InputError("the operand {} is given twice", name);
    }
  }
  return files;
}

Tensor rounded_for(const Tensor& values, const Operand& operand) {
  return reference::generate(values.size(), [&](int64_t index) {
    return operand.dtype == DType::u32 ? values[index] : reference::rounded(values[index], operand.dtype);
  });
}

/// Whether the values survive being stored, where the strides make elements share a place.
bool fits_strides(const Tensor& values, const Operand& operand) {
  std::vector<std::byte> memory(operand.span() * size_of(operand.dtype));
  scatter(operand, values, memory.data());
  const Tensor kept = gather(operand, memory.data());
  return std::equal(kept.data(), kept.data() + kept.size(), values.data(),
                    [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); });
}

std::vector<Tensor> read_inputs(const Options& options, const Problem& problem) {
  const std::map<std::string, std::string> files = files_by_operand(options.inputs, problem, false);
  std::vector<Tensor> inputs;
  for (const Operand& operand : problem.operands) {
    if (operand.written) {
      continue;
    }
    const auto file = files.find(operand.name);
    if (file == files.end()) {
      throw InputError("the input {0} is missing: add --in {0}=FILE.npy", operand.name);
    }
    inputs.push_back(rounded_for(read_npy(file->second, operand), operand));
    if (operand.may_overlap() && !fits_strides(inputs.back(), operand)) {
      throw InputError("{}: the strides of {} make some elements share a place, and their values differ", file->second,
                       operand.name);
    }
  }
  return inputs;
}

std::vector<Tensor> run_reference(const Problem& problem, const std::vector<Tensor>& inputs) {
  const reference::Reference& rules = reference::reference_for(problem);
  std::vector<Tensor> outputs;
  for (reference::Expected& expected : rules.compute(problem, rules.kinds(problem).back(), inputs)) {
    outputs.push_back(std::move(expected.values));
  }
  return outputs;
}

std::vector<Tensor> run_strategy(const Options& options, const Problem& problem, const std::vector<Tensor>& inputs) {
  const Strategies strategies(options);
  const Selection selection = strategies.select(true);
  const DeviceInfo device = device_for(options, selection, {problem});
  const Settings settings = settings_for(options, device, {problem});
  const Candidate candidate = likeliest_candidate(problem, device, selection);
  spdlog::info("{} {} on {}", candidate.result.strategy, candidate.result.tiling, describe(device));

  CompilePool pool(device, options.threads);
  PendingJob job(candidate.plan.value_or(Plan()), pool);
  Worker worker(settings.bench());
  worker.use(make_trial(problem, inputs, settings.fenced));
  const std::vector<std::string> images = worker.evaluate(job.wait(), settings.deadline(problem));
  std::vector<Tensor> outputs;
  for (const Operand& operand : problem.operands) {
    if (operand.written) {
      const auto* image = reinterpret_cast<const std::byte*>(images[outputs.size()].data());
      outputs.push_back(gather(operand, image + Image(operand, settings.fenced).first));
    }
  }
  return outputs;
}

}  // namespace

Exit commands::eval(const Options& options) {
  const Problem problem = only_problem(options);
  check_memory(problem, {}, host_memory_bytes());
  const std::map<std::string, std::string> files = files_by_operand(options.outputs, problem, true);
  const std::vector<Tensor> inputs = read_inputs(options, problem);
  const bool by_reference = options.strategies.empty() && options.kernels.empty() && !options.tiling;
  const std::vector<Tensor> outputs =
      by_reference ? run_reference(problem, inputs) : run_strategy(options, problem, inputs);
  auto output = outputs.begin();
  for (const Operand& operand : problem.operands) {
    if (const auto file = files.find(operand.name); file != files.end()) {
      write_file(file->second, as_npy(rounded_for(*output, operand), operand));
    }
    output += operand.written ? 1 : 0;
  }
  return Exit::done;
}

}  // namespace tiletune
