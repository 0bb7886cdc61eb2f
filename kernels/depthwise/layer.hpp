#pragma once

#include "kernels/conv/planner.hpp"
#include "kernels/depthwise/lattice.cuh"

namespace tiletune::depthwise {

/// What a unit does and holds for one block, by which a plan is costed.
struct Effort {
  double links = 0;   ///< Multiply-adds of whole lines.
  double loads = 0;   ///< Of sources.
  double others = 0;  ///< Loads and stores of taps and targets.
  int held = 0;       ///< Lines that stay in registers.
};

/// Plans the strategies whose units hold blocks. It numbers the target's channels across groups, and lines run along
/// them.
class Layer {
 public:
  Layer(conv::Planner& planner, const DeviceInfo& device);

  std::array<Lattice, 3> axes{};
  const int channels;
  /// Whether pixels lie closer together than channels do.
  const bool planar;
  int line = 1;
  int units = 1;
  /// How many lines a slab has, where cubes have crews.
  int lanes = 1;
  /// Whether the CPU writes past its caches.
  bool streams = false;

  /// Whether lines of this width are contiguous in the source and the target, and on a GPU whole and aligned.
  [[nodiscard]] bool has_lines(int width) const;
  /// Whether the target's lines would all be whole, and start on multiples of their size.
  [[nodiscard]] bool has_aligned_target(int width) const;
  [[nodiscard]] int lines() const { return ceil_div(channels, line); }
  [[nodiscard]] int input_bytes() const { return size_of(planner_.tensor(conv::Role::source).dtype); }

  /// Takes a GPU's line if it can, in cubes of the usual size, which have crews for a weight gradient.
  std::optional<Refusal> take_line(int width, bool crews);
  /// Gives an axis blocks of at most about `wanted` targets, as even as can be.
  void set_block(int axis, int wanted);
  /// Blocks of `rows` × `columns` targets. A signal has all of them in one row.
  void set_blocks(int rows, int columns);
  /// Cuts the window into chunks of at most about `taps`, keeping its rows whole if it can.
  void set_chunks(int taps);
  /// Chooses `lanes` and `units`, with slabs of a multiple of `multiple` lines.
  void form_crews(int most_units, int multiple = 1);

  /// Of one chunk.
  [[nodiscard]] Effort effort() const;
  [[nodiscard]] int64_t chunks() const;
  [[nodiscard]] int64_t slabs() const { return ceil_div(lines(), lanes); }
  /// How many cubes a multiprocessor has the registers for, or 0 if a unit would spill.
  [[nodiscard]] int residents(const Effort& effort, int more_registers = 0) const;
  /// A multiprocessor's cycles for one unit's effort.
  [[nodiscard]] double cycles(const Effort& effort) const;
  /// What a crew needs to add up a weight gradient, and otherwise 0.
  [[nodiscard]] int64_t exchange_bytes() const;

  /// Places of so many blocks along each axis. Empty if there are too many to number.
  [[nodiscard]] std::optional<Job> job(const std::array<int, 3>& blocks) const;

  /// Sets the job's sharers for so many cubes a multiprocessor, each taking `at_once` places. Returns all cubes.
  int64_t share(Job& job, int per_multiprocessor, int at_once) const;

  struct Main {
    std::string kernel;  ///< In the header of the same name. A weight gradient's has "_gradient" added.
    Config config;
    Job job;
    int64_t cubes;
    int residents;
    int64_t shared_bytes;
    double cycles;        ///< On one multiprocessor.
    double weight_loads;  ///< How often each weight is read.
  };

  /// Adds the main launch, after any repacking of the weights.
  Planned finish(Main main);

 private:
  [[nodiscard]] bool is_aligned(conv::Role role, int width, int pixel_axes = 3) const;
  [[nodiscard]] int run_of(conv::Role role) const;
  Config prepare_weights(double loads);
  Config prepare_parts(int count);

  conv::Planner& planner_;
  const DeviceInfo& device_;
};

}  // namespace tiletune::depthwise
