#include "tuner/trial.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/measure/judge.cuh"

namespace tiletune {
namespace {

int64_t image_elements(const Operand& operand, const Image& image) { return image.size / size_of(operand.dtype); }

/// A trial that is being written.
class TrialWriter {
 public:
  TrialWriter(const Problem& problem, std::string kind, bool fenced)
      : problem_(problem),
        layout_(problem, fenced),
        trial_{.header = {.problem_line = problem.line,
                          .kind = std::move(kind),
                          .allowances = std::vector<reference::Allowance>(problem.operands.size())},
               .file = create_shared(layout_.size)},
        memory_(map_shared(trial_.file, layout_.size, true)) {}

  /// Returns the place of the first element.
  const std::byte* write_input(size_t index, const reference::Tensor& values) {
    const Operand& operand = problem_.operands[index];
    const Image& image = layout_.images[index];
    std::byte* start = memory_.get() + layout_.starts[index];
    const bool dense = !operand.may_overlap() && operand.span() == operand.elements();
    std::memset(start, measure::poison_byte, dense ? image.first : image.end);
    std::memset(start + image.end, measure::poison_byte, image.size - image.end);
    scatter(operand, values, start + image.first);
    return start + image.first;
  }

  void write_expected(size_t index, const reference::Expected& expected) {
    const Operand& operand = problem_.operands[index];
    const Image& image = layout_.images[index];
    const int64_t count = image_elements(operand, image);
    const int64_t first = image.first / size_of(operand.dtype);
    auto* values = reinterpret_cast<float*>(memory_.get() + layout_.starts[index]);
    float* magnitudes = values + count;
    std::fill_n(magnitudes, first + (operand.span() == operand.elements() ? 0 : operand.span()), measure::gap);
    std::fill(magnitudes + first + operand.span(), magnitudes + count, measure::gap);
    scatter_floats(operand, expected.values, values + first);
    if (expected.magnitudes.size() > 0) {
      scatter_floats(operand, expected.magnitudes, magnitudes + first);
    } else {
      scatter_floats(operand, reference::generate(operand.elements(), [](int64_t) { return 0.0F; }),
                     magnitudes + first);
    }
    trial_.header.allowances[index] = expected.allowance;
  }

  Trial finish() { return std::move(trial_); }

 private:
  const Problem& problem_;
  TrialLayout layout_;
  Trial trial_;
  Memory memory_;
};

std::vector<size_t> operand_indices(const Problem& problem, bool written) {
  std::vector<size_t> indices;
  for (size_t index = 0; index < problem.operands.size(); ++index) {
    if (problem.operands[index].written == written) {
      indices.push_back(index);
    }
  }
  return indices;
}

/// In floating point, because sums of sizes near the limit could overflow.
template <class Bytes>
double sum_over_operands(const Problem& problem, Bytes bytes) {
  double total = 0;
  for (const Operand& operand : problem.operands) {
    total += bytes(operand, static_cast<double>(operand.offset + operand.span()));
  }
  return total;
}

double device_bytes(const Problem& problem) {
  return sum_over_operands(problem, [](const Operand& operand, double span) { return span * size_of(operand.dtype); });
}

double shared_bytes(const Problem& problem) {
  return sum_over_operands(problem, [](const Operand& operand, double span) {
    return span * (operand.written ? 8 : size_of(operand.dtype));
  });
}

}  // namespace

TrialLayout::TrialLayout(const Problem& problem, bool fenced) {
  for (const Operand& operand : problem.operands) {
    const Image& image = images.emplace_back(operand, fenced);
    starts.push_back(size);
    size += operand.written ? image_elements(operand, image) * 8 : image.size;
  }
}

Trial make_trial(const Problem& problem, const reference::InputKind& kind, uint64_t seed, bool fenced) {
  const reference::Reference& rules = reference::reference_for(problem);
  Dice dice = Dice(seed).fork(kind.variant);
  for (const char letter : kind.name) {
    dice = dice.fork(letter);
  }
  std::vector<reference::Tensor> inputs = rules.inputs(problem, kind, dice);
  TrialWriter writer(problem, kind.name, fenced);
  auto input = inputs.begin();
  for (const size_t index : operand_indices(problem, false)) {
    const std::byte* first = writer.write_input(index, *input);
    // Where elements share a place, the reference must see the one value that is there.
    if (problem.operands[index].may_overlap()) {
      *input = gather(problem.operands[index], first);
    }
    ++input;
  }
  const std::vector<reference::Expected> outputs = rules.compute(problem, kind, inputs);
  auto output = outputs.begin();
  for (const size_t index : operand_indices(problem, true)) {
    writer.write_expected(index, *output++);
  }
  return writer.finish();
}

Trial make_trial(const Problem& problem, const std::vector<reference::Tensor>& inputs, bool fenced) {
  TrialWriter writer(problem, "given", fenced);
  auto input = inputs.begin();
  for (const size_t index : operand_indices(problem, false)) {
    writer.write_input(index, *input++);
  }
  return writer.finish();
}

Trial empty_trial() { return TrialWriter(Problem{}, "", false).finish(); }

double trial_bytes(const Problem& problem) {
  return shared_bytes(problem) + sum_over_operands(problem, [](const Operand& operand, double /*span*/) {
           return static_cast<double>(operand.elements()) * (operand.written ? 8 : 4);
         });
}

void check_memory(const Problem& problem, const DeviceInfo& device, int64_t host_bytes) {
  const auto require = [&](double needed, int64_t present, std::string_view owner) {
    if (needed > static_cast<double>(present)) {
      throw MachineError("{}: {} needs {:.1f} GiB with its reference, and {} has {:.1f} GiB of memory", problem.place,
                         problem.name, needed / 0x1p30, owner, static_cast<double>(present) / 0x1p30);
    }
  };
  const bool on_card = device.kind == DeviceKind::cuda;
  require(trial_bytes(problem) + (on_card ? 0 : device_bytes(problem)), host_bytes, "this machine");
  if (on_card) {
    require(shared_bytes(problem) + device_bytes(problem), device.memory_bytes, device.model);
  }
}

}  // namespace tiletune
