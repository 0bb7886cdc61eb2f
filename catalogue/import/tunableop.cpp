#include <algorithm>

#include "catalogue/csv.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/import/entry.hpp"
#include "catalogue/import/formats.hpp"
#include "catalogue/text.hpp"

namespace tiletune::import {
namespace {

constexpr std::string_view marker = "tunableop_";
constexpr size_t head_bytes = 1 << 16;

/// "tn_m_n_k", then perhaps "_b_batch", then perhaps "_ld_a_b_c", as column-major BLAS means them.
struct Signature {
  explicit Signature(std::string_view text) {
    const std::vector<std::string_view> parts = split(text, '_');
    const bool is_batched = parts.size() >= 6 && parts[4] == "b";
    const size_t end = is_batched ? 6 : 4;
    const bool has_leading = parts.size() == end + 4 && parts[end] == "ld";
    if ((parts.size() != end && !has_leading) || parts[0].size() != 2 ||
        parts[0].find_first_not_of("nt") != std::string_view::npos) {
      throw Skip("the parameters are not of the form tn_m_n_k[_B_batch][_ld_a_b_c]", excerpt(text));
    }
    transposes_a = parts[0][0] == 't';
    transposes_b = parts[0][1] == 't';
    m = whole_number(parts[1]);
    n = whole_number(parts[2]);
    k = whole_number(parts[3]);
    batch = is_batched ? whole_number(parts[5]) : 1;
    leading = {transposes_a ? k : m, transposes_b ? n : k, m};
    for (size_t i = 0; has_leading && i < leading.size(); ++i) {
      leading[i] = whole_number(parts[end + 1 + i]);
    }
  }

  bool transposes_a = false;
  bool transposes_b = false;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  Extents leading;
};

Extents matrix_strides(int64_t rows, int64_t columns, bool transposed, int64_t leading) {
  return transposed ? Extents{product(columns, leading), 1, leading} : Extents{product(rows, leading), leading, 1};
}

Entry translate(const std::string& operation, const std::string& parameters) {
  static const std::map<std::string_view, std::string> types{
      {"float", "f32"}, {"tf32", "tf32"}, {"half", "f16"}, {"bfloat16", "bf16"}};
  const size_t end = operation.find(marker);
  const std::string kind = operation.substr(0, end);
  if (kind != "gemm" && kind != "gemmandbias" && kind != "gemmstridedbatched") {
    throw Skip("not a plain, biased or batched product", excerpt(operation));
  }
  const std::string type = operation.substr(end + marker.size(), operation.rfind('_') - end - marker.size());
  if (!types.contains(type)) {
    throw Skip("the type is not f32, tf32, f16 or bf16", excerpt(type));
  }

  // A column-major product is the row-major one of its factors in the other order.
  const Signature blas(parameters);
  Entry entry = matmul_entry(blas.batch, blas.n, blas.m, blas.k);
  entry.fields.set("dtype", types.at(type));
  entry.fields.set("bias", kind == "gemmandbias");
  entry.arrangements = {{{"trans_a", blas.transposes_b}, {"trans_b", blas.transposes_a}}};
  entry.strides = {{"a", matrix_strides(blas.n, blas.k, blas.transposes_b, blas.leading[1])},
                   {"b", matrix_strides(blas.k, blas.m, blas.transposes_a, blas.leading[0])},
                   {"c", matrix_strides(blas.n, blas.m, false, blas.leading[2])}};
  if (blas.batch > 1) {
    entry.notes.emplace_back("batch strides are not recorded, so each matrix follows the last");
  }
  return entry;
}

}  // namespace

bool is_tunableop(std::string_view text) {
  const std::string head = lower_case(text.substr(0, head_bytes));
  for (Lines lines(head); lines.advance();) {
    const std::string_view first_cell = lines.line().substr(0, lines.line().find_first_of(csv_separators));
    if (first_cell.find(marker) != std::string_view::npos || trimmed(first_cell) == "validator") {
      return true;
    }
  }
  return false;
}

void read_tunableop(std::string_view text, const std::string& file, Intake& intake) {
  const size_t first_entry = lower_case(text.substr(0, head_bytes)).find(marker);
  const size_t separator = text.find_first_of(csv_separators, first_entry);
  read_csv(text, separator == std::string_view::npos ? ',' : text[separator], file, [&](const CsvRow& row) {
    const std::string operation = lower_case(row.cells.front());
    if (operation != "validator" && !operation.starts_with('#')) {
      offer(intake, fmt::format("{}:{}", file, row.line), 1, [&] {
        if (row.cells.size() < 2 || operation.find(marker) == std::string::npos) {
          throw Skip("not a row of TunableOp", excerpt(row.cells.front()));
        }
        return translate(operation, lower_case(row.cells[1]));
      });
    }
    return true;
  });
}

}  // namespace tiletune::import
