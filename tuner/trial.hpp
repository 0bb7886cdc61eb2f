#pragma once

#include "tuner/image.hpp"
#include "tuner/messages.hpp"
#include "tuner/system/mapping.hpp"

namespace tiletune {

/// Where each operand's part of a trial lies. An input's part is its image. An output's is an f32 for each element
/// of its image, twice: what to expect, and the magnitude that scales the allowance.
struct TrialLayout {
  TrialLayout(const Problem& problem, bool fenced);

  std::vector<Image> images;
  std::vector<int64_t> starts;
  int64_t size = 256;
};

/// One kind of input with its right answers, in memory that a worker can map. It outlives any crash of the worker.
struct Trial {
  TrialHeader header;
  Descriptor file;
};

/// Generates the inputs and runs the reference.
Trial make_trial(const Problem& problem, const reference::InputKind& kind, uint64_t seed, bool fenced);

/// For a user's own inputs, with no answers.
Trial make_trial(const Problem& problem, const std::vector<reference::Tensor>& inputs, bool fenced);

/// For plans that have no operands.
Trial empty_trial();

/// Throws a MachineError if the host or the device has too little memory for the problem.
void check_memory(const Problem& problem, const DeviceInfo& device, int64_t host_bytes);

/// Roughly what the host holds while it makes and runs one trial.
double trial_bytes(const Problem& problem);

}  // namespace tiletune
