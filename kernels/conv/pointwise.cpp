#include <algorithm>

#include "catalogue/conv.hpp"
#include "catalogue/fields.hpp"
#include "catalogue/problem_lines.hpp"
#include "kernels/conv/strategies.hpp"

namespace tiletune::conv {
namespace {

/// A 1×1 window is a plain product only at stride 1 and without padding.
bool is_pointwise(const Problem& problem) {
  return std::ranges::all_of(Conv(problem).axes, [](const Conv::Axis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
  });
}

/// The stride of the axes from `first` to the channels taken as one, if they follow on from each other.
std::optional<int64_t> pixel_stride(const Operand& operand, size_t first) {
  std::optional<int64_t> stride;
  int64_t pixels = 1;
  for (size_t axis = operand.shape.size() - 1; axis-- > first;) {
    if (operand.shape[axis] > 1) {
      stride = stride.value_or(operand.strides[axis]);
      if (operand.strides[axis] != *stride * pixels) {
        return std::nullopt;
      }
      pixels *= operand.shape[axis];
    }
  }
  return stride.value_or(0);
}

/// An operand as a batch of matrices.
struct Matrices {
  const Operand* operand;
  Extents strides;

  [[nodiscard]] Matrices transposed() const {
    return {.operand = operand, .strides = {strides[0], strides[2], strides[1]}};
  }
};

/// The product, and the operand of the convolution that each of its own stands for.
struct Product {
  Problem problem;
  std::vector<const Operand*> operands;
};

/// The batch of the product is the groups where all pixels follow on, and otherwise the images.
std::optional<Product> as_product(const Problem& generic) {
  const Conv problem(generic);
  const bool by_groups = pixel_stride(problem.x, 0) && pixel_stride(problem.y, 0);
  const std::optional<int64_t> x_step = pixel_stride(problem.x, by_groups ? 0 : 1);
  const std::optional<int64_t> y_step = pixel_stride(problem.y, by_groups ? 0 : 1);
  if (!x_step || !y_step || (problem.groups > 1 && (!by_groups || problem.bias != nullptr)) ||
      (!by_groups && problem.pass == Pass::wgrad)) {
    return std::nullopt;
  }
  const int64_t pixels = problem.output_pixels() / (by_groups ? 1 : problem.batch);
  const auto activation = [&](const Operand& operand, int64_t step, int64_t channels) {
    return Matrices{
        .operand = &operand,
        .strides = {by_groups ? channels * operand.strides.back() : operand.strides[0], step, operand.strides.back()}};
  };
  const Matrices x = activation(problem.x, *x_step, problem.group_inputs);
  const Matrices y = activation(problem.y, *y_step, problem.group_outputs);
  const Matrices w{.operand = &problem.w,
                   .strides = {by_groups ? problem.group_outputs * problem.w.strides[0] : 0, problem.w.strides[0],
                               problem.w.strides.back()}};

  const std::array<std::pair<std::array<Matrices, 3>, Extents>, 3> by_pass{{
      {{x, w.transposed(), y}, {pixels, problem.group_outputs, problem.group_inputs}},
      {{y, w, x}, {pixels, problem.group_inputs, problem.group_outputs}},
      {{y.transposed(), x, w}, {problem.group_outputs, problem.group_inputs, pixels}},
  }};
  const auto& [matrices, sizes] = by_pass.at(static_cast<size_t>(problem.pass));
  std::string line = fmt::format("matmul dtype={} out_dtype={} batch={} m={} n={} k={}", name_of(generic.dtype),
                                 generic.fields.word("out_dtype"), by_groups ? problem.groups : problem.batch, sizes[0],
                                 sizes[1], sizes[2]);
  Product product;
  const auto add = [&](const char* name, const Matrices& one) {
    line += fmt::format(" strides.{0}={1} offset.{0}={2}", name, text_of(one.strides), one.operand->offset);
    product.operands.push_back(one.operand);
  };
  add("a", matrices[0]);
  add("b", matrices[1]);
  if (problem.bias != nullptr) {
    line += " bias=true";
    add("bias", {.operand = problem.bias, .strides = problem.bias->strides});
  }
  add("c", matrices[2]);
  product.problem = parse_problem_line(line);
  return product;
}

/// Points a plan for the product at the convolution's operands.
void readdress(Plan& plan, const Product& product, const Problem& problem) {
  for (Launch& launch : plan.launches) {
    for (Argument& argument : launch.arguments) {
      auto* map = std::get_if<TensorMapRecipe>(&argument);
      Address* address = map != nullptr ? &map->base : std::get_if<Address>(&argument);
      if (address != nullptr && address->buffer != workspace_buffer) {
        address->buffer = problem.operand_index(product.operands[address->buffer]->name);
      }
    }
  }
}

}  // namespace

Strategy pointwise_strategy(const Strategy& matmul, const std::string& part) {
  return {
      .name = "conv.pointwise_" + matmul.name.substr(matmul.name.find('.') + 1),
      .op = "conv",
      .summary = "a 1x1 window as a plain product on " + matmul.name,
      .runs_on = matmul.runs_on,
      .applies_to = is_pointwise,
      .defaults =
          [all = matmul.defaults, wanted = Tiling::parse(part)](const DeviceInfo& device) {
            Tilings tilings = all(device);
            std::erase_if(tilings, [&](const Tiling& tiling) { return !tiling.includes(wanted); });
            return tilings;
          },
      .wide = matmul.defaults,
      .plan = [plan = matmul.plan](const Problem& problem, const Tiling& tiling, const DeviceInfo& device) -> Planned {
        const std::optional<Product> product = as_product(problem);
        if (!product) {
          return refuse("its pixels and groups do not make a batch of matrices");
        }
        Planned planned = plan(product->problem, tiling, device);
        if (auto* made = std::get_if<Plan>(&planned)) {
          readdress(*made, *product, problem);
        }
        return planned;
      }};
}

}  // namespace tiletune::conv
