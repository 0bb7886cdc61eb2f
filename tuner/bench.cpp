#include "tuner/bench.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/measure/judge.cuh"
#include "kernels/vendor/module.hpp"
#include "tuner/explain.hpp"

namespace tiletune {
namespace {

// A pair of events around a short kernel reads microseconds too much. Over a millisecond of calls, that is lost.
constexpr double sample_us = 1000;
constexpr int most_calls = 256;
constexpr std::chrono::milliseconds longest_pause(100);
constexpr double warm_up_us = 25e3;

vendor::Call prepare_vendor_call(const VendorCall& call, const Problem& problem, const vendor::Context& context) {
  const auto& module = vendor::load_module(call.module);
  if (const auto* refusal = std::get_if<Refusal>(&module)) {
    throw Fault(Status::unsupported, refusal->reason);
  }
  try {
    auto prepared = std::get<const vendor::Module*>(module)->prepare(problem, call.algorithm, context);
    if (const auto* refusal = std::get_if<Refusal>(&prepared)) {
      throw std::runtime_error(refusal->reason);
    }
    return std::get<vendor::Call>(std::move(prepared));
  } catch (const std::exception& error) {
    throw Fault(Status::unsupported, error.what());
  }
}

}  // namespace

void Bench::load(const TrialHeader& header, const Descriptor& file) {
  recordings_.clear();
  operands_.reset();
  spare_workspace_.reset();
  spare_workspace_bytes_ = 0;
  operands_ = std::make_unique<OperandSets>(*device_, setup_.fenced, header, file);
}

Bench::Workspace Bench::workspace_for(const Plan& plan) {
  const Image image(0, plan.workspace_bytes, setup_.fenced);
  if (image.size > spare_workspace_bytes_) {
    spare_workspace_.reset();
    spare_workspace_bytes_ = 0;
    try {
      if (image.size > setup_.device.memory_bytes / 2) {
        throw MachineError("that is over half of the device's memory");
      }
      spare_workspace_ = device_->allocate(image.size, setup_.fenced);
    } catch (const MachineError& error) {
      throw Fault(Status::skipped,
                  fmt::format("out of memory for a workspace of {} MiB: {}", image.size >> 20, error.what()));
    }
    spare_workspace_bytes_ = image.size;
  }
  return {.memory = {spare_workspace_, spare_workspace_.get() + spare_workspace_bytes_ - image.size}, .image = image};
}

void Bench::inspect_guards(const Workspace& workspace) {
  const Image& image = workspace.image;
  for (const auto& [begin, end] : {std::pair{int64_t{0}, image.first}, std::pair{image.end, image.size}}) {
    std::vector<unsigned char> guard(end - begin);
    device_->copy(guard.data(), workspace.memory.get() + begin, end - begin);
    const auto changed = std::ranges::find_if(guard, [](unsigned char byte) { return byte != measure::poison_byte; });
    if (changed != guard.end()) {
      throw Fault(Status::wrong, "wrote " + describe_byte("the workspace", image, begin + (changed - guard.begin())));
    }
  }
}

void Bench::inspect(const Job& job, const Workspace& workspace, int sets) {
  try {
    inspect_guards(workspace);
    operands_->inspect(0, job.plan.arithmetic);
    if (sets > 1) {
      operands_->inspect(sets - 1, job.plan.arithmetic);
    }
  } catch (const Fault& fault) {
    if (fault.status == Status::wrong) {
      operands_->restore_inputs();
    }
    throw;
  }
}

std::vector<std::function<void()>> Bench::bind(const Job& job, const Workspace& workspace, int sets) {
  std::byte* scratch = workspace.memory.get() + workspace.image.first;
  vendor::Call library;
  if (job.plan.vendor) {
    library = prepare_vendor_call(
        *job.plan.vendor, operands_->problem(),
        {.stream = device_->stream(), .workspace = scratch, .workspace_bytes = job.plan.workspace_bytes});
  }
  std::vector<std::function<void()>> calls;
  for (int set = 0; set < sets; ++set) {
    const Buffers buffers{.operands = operands_->operands(set), .workspace = scratch};
    std::vector<std::function<void()>> steps;
    for (size_t i = 0; i < job.binaries.size(); ++i) {
      steps.push_back(device_->bind(job.plan.launches[i], job.binaries[i], buffers));
    }
    if (library) {
      // On a GPU the error may have spoilt the context, and a crash gets a new one.
      const Status failure = setup_.device.kind == DeviceKind::cuda ? Status::crashed : Status::unsupported;
      steps.emplace_back([library, buffers, failure] {
        try {
          library(buffers.operands);
        } catch (const std::exception& error) {
          throw Fault(failure, error.what());
        }
      });
    }
    calls.emplace_back([steps = std::move(steps)] {
      for (const auto& step : steps) {
        step();
      }
    });
  }
  return calls;
}

Bench::Workspace Bench::call_once(const Job& job) {
  Workspace workspace = workspace_for(job.plan);
  const std::function<void()> call = bind(job, workspace, 1).front();
  device_->fill(workspace.memory.get(), measure::poison_byte, workspace.image.size);
  operands_->poison_outputs(1);
  device_->begin_call(operands_->problem(),
                      {.operands = operands_->operands(0), .workspace = workspace.memory.get() + workspace.image.first},
                      job.plan.workspace_bytes);
  call();
  device_->finish();
  return workspace;
}

void Bench::validate(const Job& job) { inspect(job, call_once(job), 1); }

std::vector<std::string> Bench::evaluate(const Job& job) {
  call_once(job);
  std::vector<std::string> outputs;
  for (size_t operand = 0; operand < operands_->problem().operands.size(); ++operand) {
    if (operands_->problem().operands[operand].written) {
      outputs.push_back(operands_->download(operand, 0));
    }
  }
  return outputs;
}

void Bench::allocate_sets() {
  const int64_t bytes = operands_->bytes_per_set();
  if (setup_.warm || bytes == 0 || operands_->count() > 1) {
    return;
  }
  int64_t spans = 0;
  for (const Operand& operand : operands_->problem().operands) {
    spans += Image(operand, false).size;
  }
  const int64_t affordable = std::max<int64_t>(setup_.device.memory_bytes / 8 / spans, 1);
  const int64_t count = std::min({ceil_div(2 * setup_.device.cache_bytes, bytes), affordable, int64_t{most_calls}});
  if (count > 1) {
    operands_->allocate(static_cast<int>(count));
  }
}

Bench::Recording Bench::record(const Job& job, const Workspace& workspace, int calls) {
  return {.workspace = workspace,
          .calls = calls,
          .replay = device_->record([calls, bound = bind(job, workspace, std::min(calls, operands_->count()))] {
            for (int call = 0; call < calls; ++call) {
              bound[call % bound.size()]();
            }
          })};
}

void Bench::prepare_eviction(const Job& job) {
  const Memory ballast = device_->allocate(job.plan.workspace_bytes, false);
  device_->fill(ballast.get(), 1, job.plan.workspace_bytes);  // Untouched pages would all be the same one.
  evict_cache_ = [ballast, read = device_->bind(job.plan.launches.front(), job.binaries.front(),
                                                {.workspace = ballast.get()})] { read(); };
}

void Bench::warm_up(const Recording& recording) {
  if (setup_.device.kind == DeviceKind::cuda && std::chrono::steady_clock::now() - last_replay_ > longest_pause) {
    for (double spent = 0; spent < warm_up_us;) {
      spent += std::max(recording.replay(), sample_us / 10);
    }
  }
}

double Bench::replay(const Recording& recording) {
  warm_up(recording);
  // Calls that go round all the sets push each other's operands out of the cache. Others need it emptied.
  const int64_t touched = operands_->bytes_per_set() * std::min(recording.calls, operands_->count());
  if (evict_cache_ && touched > 0 && touched < 2 * setup_.device.cache_bytes) {
    evict_cache_();
  }
  const double time = recording.replay() / recording.calls;
  last_replay_ = std::chrono::steady_clock::now();
  return time;
}

Bench::Recording Bench::record_sample(const Job& job, const Workspace& workspace, std::vector<double>& samples) {
  operands_->poison_outputs(1);
  Recording single = record(job, workspace, 1);
  double once = replay(single);
  // A first call may also have loaded code or touched new pages, which matters unless it is long.
  if (once < 20 * sample_us) {
    once = std::min(once, replay(single));
  }
  const bool rotates = operands_->bytes_per_set() * operands_->count() >= 2 * setup_.device.cache_bytes;
  const int limit = setup_.warm || rotates || operands_->bytes_per_set() == 0 ? most_calls : operands_->count();
  const auto calls = static_cast<int>(std::clamp<double>(sample_us / once, 1, limit));
  if (calls == 1) {
    samples.push_back(once);
    return single;
  }
  // Whole rounds, so that the last sets of one replay are not the first of the next.
  return record(job, workspace, calls > operands_->count() ? calls - (calls % operands_->count()) : calls);
}

std::vector<double> Bench::sample(const SampleRequest& request) {
  const Job& job = request.job;
  allocate_sets();
  if (request.eviction && !evict_cache_) {
    prepare_eviction(*request.eviction);
  }
  const auto kept = recordings_.find(job.fingerprint);
  const Workspace workspace = kept != recordings_.end() ? kept->second.workspace : workspace_for(job.plan);
  if (request.inspect || kept == recordings_.end()) {
    device_->fill(workspace.memory.get(), measure::poison_byte, workspace.image.size);
  }

  std::vector<double> samples;
  const Recording recording = kept != recordings_.end() ? kept->second : record_sample(job, workspace, samples);
  if (request.racing) {
    recordings_.try_emplace(job.fingerprint, recording);
  }
  const int sets = std::min(recording.calls, operands_->count());
  if (request.inspect && samples.empty()) {
    operands_->poison_outputs(sets);
  }
  const auto hopeless = [&] {
    return !samples.empty() && samples.front() > request.give_up_above_us.value_or(INFINITY);
  };
  while (std::ssize(samples) < request.samples && !hopeless()) {
    samples.push_back(replay(recording));
  }
  if (request.inspect) {
    try {
      inspect(job, workspace, sets);
    } catch (const Fault& fault) {
      throw Fault(fault.status, fmt::format("{}: {}", after_timing, fault.what()));
    }
  }
  return samples;
}

}  // namespace tiletune
