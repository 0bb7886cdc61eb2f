#pragma once

#include "tuner/devices/device.hpp"
#include "tuner/trial.hpp"

namespace tiletune {

/// A trial's operands on a device, in as many copies as timing needs, and the means to check them.
class OperandSets {
 public:
  OperandSets(Device& device, bool fenced, const TrialHeader& header, const Descriptor& file);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int64_t bytes_per_set() const;
  /// The first element of each operand.
  [[nodiscard]] std::vector<std::byte*> operands(int set) const;

  /// Replaces all sets by this many new ones.
  void allocate(int count);
  void poison_outputs(int sets);
  /// Throws a Fault unless the outputs are right and all else is as it was.
  void inspect(int set, Arithmetic arithmetic);
  /// Undoes whatever a faulty kernel did to the inputs.
  void restore_inputs();
  [[nodiscard]] std::string download(size_t operand, int set) const;

 private:
  [[nodiscard]] std::byte* image(size_t operand, int set) const;
  void inspect_input(size_t operand, int set);
  void inspect_output(size_t operand, int set, Arithmetic arithmetic);
  /// Runs a comparison kernel, and says whether it found a fault.
  bool inspector_objects(size_t operand, std::vector<Argument> arguments);

  Device& device_;
  bool fenced_;
  TrialHeader header_;
  Problem problem_;
  TrialLayout layout_;
  Memory on_host_;
  Memory on_device_;
  Memory fault_flag_;
  std::vector<Memory> images_;
  int count_ = 0;
};

/// The kernel by which a GPU compares this operand.
Kernel inspector_for(const Operand& operand);

}  // namespace tiletune
