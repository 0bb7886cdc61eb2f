#include "tuner/operand_sets.hpp"

#include <algorithm>
#include <cstring>

#include "catalogue/problem_lines.hpp"
#include "kernels/measure/judge.cuh"
#include "tuner/explain.hpp"
#include "tuner/other_ties.hpp"

namespace tiletune {
namespace {

constexpr int64_t inspector_units = 256;
constexpr int64_t most_inspector_cubes = 1024;

Argument pointer(const void* address) { return by_value(reinterpret_cast<uintptr_t>(address)); }

float allowance_for(const reference::Allowance& allowance, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::approximate) {
    return allowance.approximate;
  }
  return arithmetic == Arithmetic::tensor_core ? allowance.tensor_core : allowance.fma;
}

}  // namespace

Kernel inspector_for(const Operand& operand) {
  return operand.written ? Config().type("Output", operand.dtype).instance("measure/inspect.cuh", "measure::find_wrong")
                         : Config().instance("measure/inspect.cuh", "measure::find_changed");
}

OperandSets::OperandSets(Device& device, bool fenced, const TrialHeader& header, const Descriptor& file)
    : device_(device),
      fenced_(fenced),
      header_(header),
      problem_(header.problem_line.empty() ? Problem{} : parse_problem_line(header.problem_line)),
      layout_(problem_, fenced),
      on_host_(map_shared(file, layout_.size, false)),
      on_device_(device.mirror(on_host_, layout_.size)),
      fault_flag_(device.allocate(256, false)) {
  allocate(1);
}

int64_t OperandSets::bytes_per_set() const { return static_cast<int64_t>(problem_.bytes()); }

std::byte* OperandSets::image(size_t operand, int set) const {
  return images_[operand].get() + (set * layout_.images[operand].size);
}

std::vector<std::byte*> OperandSets::operands(int set) const {
  std::vector<std::byte*> firsts;
  firsts.reserve(images_.size());
  for (size_t operand = 0; operand < images_.size(); ++operand) {
    firsts.push_back(image(operand, set) + layout_.images[operand].first);
  }
  return firsts;
}

void OperandSets::allocate(int count) {
  images_.clear();
  for (const Image& image : layout_.images) {
    images_.push_back(device_.allocate(count * image.size, fenced_));
  }
  count_ = count;
  restore_inputs();
  poison_outputs(count);
}

void OperandSets::restore_inputs() {
  for (size_t operand = 0; operand < images_.size(); ++operand) {
    for (int set = 0; set < count_ && !problem_.operands[operand].written; ++set) {
      device_.copy(image(operand, set), on_device_.get() + layout_.starts[operand], layout_.images[operand].size);
    }
  }
}

void OperandSets::poison_outputs(int sets) {
  for (size_t operand = 0; operand < images_.size(); ++operand) {
    if (problem_.operands[operand].written) {
      device_.fill(image(operand, 0), measure::poison_byte, sets * layout_.images[operand].size);
    }
  }
}

std::string OperandSets::download(size_t operand, int set) const {
  std::string bytes(layout_.images[operand].size, '\0');
  device_.copy(bytes.data(), image(operand, set), std::ssize(bytes));
  return bytes;
}

void OperandSets::inspect(int set, Arithmetic arithmetic) {
  for (size_t operand = 0; operand < images_.size(); ++operand) {
    if (problem_.operands[operand].written) {
      inspect_output(operand, set, arithmetic);
    } else {
      inspect_input(operand, set);
    }
  }
}

bool OperandSets::inspector_objects(size_t operand, std::vector<Argument> arguments) {
  arguments.push_back(pointer(fault_flag_.get()));
  const int64_t cubes = std::min(ceil_div(layout_.images[operand].size, 16 * inspector_units), most_inspector_cubes);
  int fault = 0;
  device_.fill(fault_flag_.get(), 0, sizeof fault);
  device_.bind({.cubes = along_x(cubes), .units = along_x(inspector_units), .arguments = std::move(arguments)},
               header_.inspectors[operand], {})();
  device_.copy(&fault, fault_flag_.get(), sizeof fault);
  return fault != 0;
}

void OperandSets::inspect_input(size_t operand, int set) {
  const Image& layout = layout_.images[operand];
  const std::byte* before = on_host_.get() + layout_.starts[operand];
  const std::byte* now = image(operand, set);
  std::string copy;
  if (!header_.inspectors.empty()) {
    if (!inspector_objects(operand, {pointer(now), pointer(on_device_.get() + layout_.starts[operand]),
                                     by_value(Index{layout.size / 16})})) {
      return;
    }
    copy = download(operand, set);
    now = reinterpret_cast<const std::byte*>(copy.data());
  }
  if (std::memcmp(now, before, layout.size) != 0) {
    const std::string& name = problem_.operands[operand].name;
    const int64_t byte = std::mismatch(now, now + layout.size, before).first - now;
    throw Fault(Status::wrong, fmt::format("changed the input {}, first {}", name, describe_byte(name, layout, byte)));
  }
}

void OperandSets::inspect_output(size_t operand, int set, Arithmetic arithmetic) {
  const float allowance = allowance_for(header_.allowances[operand], arithmetic);
  const Image& layout = layout_.images[operand];
  const Index count = layout.size / size_of(problem_.operands[operand].dtype);
  const auto answers = [&](const Memory& trial) {
    return reinterpret_cast<const float*>(trial.get() + layout_.starts[operand]);
  };
  OutputCheck check{.operand = problem_.operands[operand],
                    .image = layout,
                    .stored = image(operand, set),
                    .expected = answers(on_host_),
                    .magnitudes = answers(on_host_) + count,
                    .allowance = allowance};
  std::string copy;
  if (!header_.inspectors.empty()) {
    if (!inspector_objects(operand, {pointer(check.stored), pointer(answers(on_device_)),
                                     pointer(answers(on_device_) + count), by_value(count), by_value(allowance)})) {
      return;
    }
    copy = download(operand, set);
    check.stored = reinterpret_cast<const std::byte*>(copy.data());
  }
  const auto breaks_ties_its_own_way = [&] {
    const int axis = header_.allowances[operand].indexed_axis;
    const std::byte* source = on_host_.get() + layout_.starts.front() + layout_.images.front().first;
    return arithmetic == Arithmetic::approximate && axis >= 0 && selects_equal_values(check, problem_, source, axis);
  };
  if (!all_right(check) && !breaks_ties_its_own_way()) {
    throw Fault(Status::wrong, fmt::format("on {} inputs, {}", header_.kind, explain(check)));
  }
}

}  // namespace tiletune
