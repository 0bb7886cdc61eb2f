#include "catalogue/matmul.hpp"

#include <fmt/core.h>

namespace tiletune {
namespace {

Description describe(Fields& fields) {
  const int64_t batch = fields.number("batch");
  const int64_t m = fields.number("m");
  const int64_t n = fields.number("n");
  const int64_t k = fields.number("k");
  const auto matrix = [&](const char* name, int64_t rows, int64_t columns, bool transposed) {
    return OperandShape{.name = name,
                        .shape = {batch, rows, columns},
                        .axes = {"batches", "rows", "columns"},
                        .order = transposed ? std::vector{0, 2, 1} : std::vector{0, 1, 2}};
  };

  Description description{
      .operands = {matrix("a", m, k, fields.flag("trans_a")), matrix("b", k, n, fields.flag("trans_b"))},
      .flops =
          2 * static_cast<double>(batch) * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k),
      .label = fmt::format("matmul-{}", text_of(batch > 1 ? Extents{batch, m, n, k} : Extents{m, n, k}))};
  if (fields.flag("bias")) {
    description.operands.push_back({.name = "bias", .shape = {n}, .axes = {"columns"}});
  }
  description.operands.push_back(matrix("c", m, n, false));
  description.operands.back().written = true;
  return description;
}

Fields draw(Dice& dice) {
  // Some kernels take only whole tiles, and they need problems too.
  const bool whole_tiles = dice.one_in(6);
  const auto extent = [&](int64_t most) { return whole_tiles ? 64 * dice.between(1, 2) : dice.awkward_extent(most); };
  return {{.name = "batch", .value = dice.one_in(3) ? dice.between(2, 5) : 1},
          {.name = "m", .value = extent(192)},
          {.name = "n", .value = extent(256)},
          {.name = "k", .value = extent(512)},
          {.name = "trans_a", .value = dice.one_in(3)},
          {.name = "trans_b", .value = dice.one_in(2)},
          {.name = "bias", .value = dice.one_in(3)}};
}

}  // namespace

Operation matmul_operation() {
  constexpr auto flag = FieldRule::Kind::flag;
  return {.name = "matmul",
          .dtypes = {"f32", "tf32", "f16", "bf16"},
          .operands = {"a", "b", "bias", "c"},
          .fields = {{.name = "batch", .fallback = "1", .anchor_cap = batch_cap},
                     {.name = "m", .required = true, .anchor_cap = side_cap},
                     {.name = "n", .required = true, .anchor_cap = side_cap},
                     {.name = "k", .required = true, .anchor_cap = side_cap},
                     {.name = "trans_a", .kind = flag, .fallback = "false"},
                     {.name = "trans_b", .kind = flag, .fallback = "false"},
                     {.name = "bias", .kind = flag, .fallback = "false"}},
          .describe = describe,
          .draw = draw};
}

}  // namespace tiletune
