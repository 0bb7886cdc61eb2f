#include "kernels/measure/probes.hpp"

#include <algorithm>

#include "kernels/arch/target.cuh"

namespace tiletune::measure {
namespace {

constexpr int gpu_units = 256;
constexpr int64_t sink_bytes = 256;

/// A smaller card than the largest gets shorter probes.
int rounds_for(const DeviceInfo& device) {
  return device.is_gpu() ? std::min(32 * device.multiprocessors, 2048) : 2048;
}

Probe streaming(const DeviceInfo& device, int64_t wanted, bool copies) {
  const int line = device.vector_bytes / 4;
  const int units = device.is_gpu() ? gpu_units : 1;
  const int lines = device.is_gpu() ? 4 : 16640;
  const int64_t cube_bytes = int64_t{units} * lines * line * 4;
  const int64_t bytes = round_up(std::min(wanted, device.memory_bytes / 8), cube_bytes);
  Plan plan;
  const Address from = plan.reserve(bytes);
  const Address to = plan.reserve(copies ? bytes : sink_bytes);
  const Config config = Config().number("line", line).number("lines", lines).flag("copies", copies);
  plan.launches = {{.kernel = config.instance("measure/ceilings.cuh", "measure::stream"),
                    .cubes = along_x(bytes / cube_bytes),
                    .units = along_x(units),
                    .arguments = {from, to}}};
  return {
      .ceiling = Ceiling::bytes, .amount = static_cast<double>(copies ? 2 * bytes : bytes), .plan = std::move(plan)};
}

Probe multiply_adds(const DeviceInfo& device, int rounds) {
  const int line = device.is_gpu() ? 8 : device.vector_bytes / 4;
  const int chains = 12;
  const int units = device.is_gpu() ? gpu_units : 1;
  const int64_t cubes = int64_t{device.multiprocessors} * (device.is_gpu() ? 2 : 1);
  const int turns = device.is_gpu() ? rounds : rounds * 256;
  const Config config = Config().number("line", line).number("chains", chains);
  return {.ceiling = Ceiling::fma_flops,
          .amount = 2.0 * static_cast<double>(cubes) * units * line * chains * turns,
          .plan = {.launches = {{.kernel = config.instance("measure/ceilings.cuh", "measure::multiply_adds"),
                                 .cubes = along_x(cubes),
                                 .units = along_x(units),
                                 .arguments = {Address{}, by_value(0.5F), by_value(turns)}}},
                   .workspace_bytes = sink_bytes}};
}

Probe tensor_products(const DeviceInfo& device, int rounds) {
  const bool groups = only_hopper(device);
  const double per_cube = groups ? 2 * (64.0 * 256 * 16) : 8 * 8 * (16.0 * 8 * 16);
  const int64_t cubes = int64_t{device.multiprocessors} * (groups ? 1 : 2);
  const Kernel kernel =
      Config().instance("measure/tensor_ceilings.cuh", groups ? "measure::group_products" : "measure::plane_products");
  return {.ceiling = Ceiling::tensor_flops,
          .amount = 2 * per_cube * static_cast<double>(cubes) * rounds,
          .plan = {.launches = {{.kernel = kernel,
                                 .cubes = along_x(cubes),
                                 .units = along_x(gpu_units),
                                 .shared_bytes = groups ? 33 << 10 : 0,
                                 .arguments = {Address{}, by_value(rounds)}}},
                   .workspace_bytes = sink_bytes}};
}

}  // namespace

std::vector<Probe> ceiling_probes(const DeviceInfo& device) {
  const int rounds = rounds_for(device);
  const int64_t bytes =
      std::max(4 * device.cache_bytes, device.is_gpu() ? int64_t{device.multiprocessors} << 22 : int64_t{64} << 20);
  std::vector<Probe> probes{
      {.ceiling = Ceiling::launches,
       .amount = 1,
       .plan = {.launches = {{.kernel = Config().instance("measure/ceilings.cuh", "measure::empty")}}}},
      streaming(device, bytes, false),
      streaming(device, bytes, true),
      multiply_adds(device, rounds)};
  if (device.is_gpu() && !has_tcgen05(device)) {
    probes.push_back(tensor_products(device, rounds));
  }
  return probes;
}

Plan control_plan(const DeviceInfo& device) { return multiply_adds(device, rounds_for(device) / 8).plan; }

Plan eviction_plan(const DeviceInfo& device) { return streaming(device, 2 * device.cache_bytes, false).plan; }

}  // namespace tiletune::measure
