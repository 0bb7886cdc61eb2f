#include "tuner/worker.hpp"

#include "tuner/bench.hpp"

namespace tiletune {

void Worker::start() {
  if (!process_) {
    process_ = std::make_unique<Helper>("worker");
    process_->channel().send(encode(WorkerRequest(setup_)));
    opened_ = false;
    loaded_ = false;
  }
}

void Worker::use(Trial trial) {
  trial_ = std::move(trial);
  loaded_ = false;
}

void Worker::load_trial() {
  start();
  try {
    if (!std::exchange(opened_, true)) {
      next_reply(std::nullopt);
    }
    if (!std::exchange(loaded_, true)) {
      process_->channel().send(encode(WorkerRequest(trial_.header)), &trial_.file);
      next_reply(std::nullopt);
    }
  } catch (const Fault& fault) {
    throw MachineError("the worker could not set up {}: {}", setup_.device.id, fault.what());
  }
}

Reply Worker::ask(const WorkerRequest& request, double seconds) {
  load_trial();
  process_->channel().send(encode(request));
  return next_reply(seconds);
}

Reply Worker::next_reply(std::optional<double> seconds) {
  const auto answer = process_->channel().receive(seconds);
  if (const auto* silence = std::get_if<Silence>(&answer)) {
    const std::string ending = std::exchange(process_, nullptr)->stop();
    throw *silence == Silence::timed_out
        ? Fault(Status::timeout, fmt::format("no result within {:.3g} s", seconds.value_or(0)))
        : Fault(Status::crashed, "the worker died: " + ending);
  }
  try {
    return accept_reply(std::get<Message>(answer).bytes);
  } catch (const Fault& fault) {
    // A CUDA error sticks to its process. The emulator stops a kernel before it does any harm.
    if (fault.status == Status::crashed && setup_.device.kind != DeviceKind::emulator) {
      process_.reset();
    }
    throw;
  }
}

void serve_as_worker() {
  std::unique_ptr<Bench> bench;
  serve_parent([&](const Message& message) {
    return reply_with([&] {
      Reply reply;
      const auto request = decode<WorkerRequest>(message.bytes);
      if (const auto* setup = std::get_if<BenchSetup>(&request)) {
        bench = std::make_unique<Bench>(*setup, open_device(setup->device));
      } else if (const auto* header = std::get_if<TrialHeader>(&request)) {
        bench->load(*header, message.attachment);
      } else if (const auto* validation = std::get_if<ValidateRequest>(&request)) {
        bench->validate(validation->job);
      } else if (const auto* sampling = std::get_if<SampleRequest>(&request)) {
        reply.samples_us = bench->sample(*sampling);
        reply.clocks = sampling->racing && sampling->inspect ? bench->clocks() : std::nullopt;
      } else {
        reply.outputs = bench->evaluate(std::get<EvaluateRequest>(request).job);
      }
      return reply;
    });
  });
}

}  // namespace tiletune
