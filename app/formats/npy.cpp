#include "app/formats/npy.hpp"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "catalogue/errors.hpp"
#include "catalogue/fields.hpp"
#include "catalogue/text.hpp"
#include "tuner/image.hpp"

namespace tiletune {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t longest_header = 1 << 16;

/// The header is a Python dict. Returns what follows a key's colon, up to one of `ends`.
std::string_view value_of(std::string_view header, std::string_view key, std::string_view ends) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(" '\"(", colon + 1);
  return start == std::string_view::npos ? "" : header.substr(start, header.find_first_of(ends, start) - start);
}

Extents without_ones(Extents shape) {
  std::erase(shape, 1);
  return shape;
}

Extents shape_in(std::string_view header) {
  Extents shape;
  for (const std::string_view item : split(value_of(header, "shape", ")"), ',')) {
    if (item.find_first_not_of(' ') != std::string_view::npos) {
      shape.push_back(std::strtoll(std::string(item).c_str(), nullptr, 10));
    }
  }
  return shape;
}

}  // namespace

reference::Tensor read_npy(const std::string& path, const Operand& operand) {
  const size_t bytes = operand.elements() * sizeof(float);
  const std::string file = read_file(path, std::max((2 * bytes) + longest_header, default_size_limit));
  if (!file.starts_with(magic) || file.size() < 12) {
    throw InputError("{}: not a .npy file", path);
  }
  const size_t length_bytes = file[magic.size()] == 1 ? 2 : 4;
  const size_t header_start = magic.size() + 2 + length_bytes;
  uint32_t header_length = 0;
  std::memcpy(&header_length, &file[header_start - length_bytes], length_bytes);
  const std::string_view header = std::string_view(file).substr(header_start, header_length);

  if (const std::string_view type = value_of(header, "descr", "'\""); type != "<f4") {
    throw InputError("{}: holds {} and not f32; save it with .astype(numpy.float32)", path, excerpt(type));
  }
  if (const Extents shape = shape_in(header); without_ones(shape) != without_ones(operand.shape)) {
    throw InputError("{}: has the shape {}, and {} has {}", path, text_of(shape), operand.name, text_of(operand.shape));
  }
  const std::string data = file.substr(header_start + header.size());
  if (data.size() != bytes) {
    throw InputError("{}: holds {} bytes of data, where its shape needs {}", path, data.size(), bytes);
  }

  const bool column_major = value_of(header, "fortran_order", ",} ") == "True";
  Operand stored{.shape = operand.shape, .strides = operand.shape};
  int64_t stride = 1;
  for (size_t i = 0; i < stored.shape.size(); ++i) {
    stride *= std::exchange(stored.strides[column_major ? i : stored.shape.size() - 1 - i], stride);
  }
  return gather(stored, reinterpret_cast<const std::byte*>(data.data()));
}

std::string as_npy(const reference::Tensor& values, const Operand& operand) {
  constexpr size_t preamble = 10;
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}",
                                   operand.dtype == DType::u32 ? "<u4" : "<f4", fmt::join(operand.shape, ", "));
  header.resize(round_up(preamble + header.size() + 1, 64) - preamble, ' ');
  header.back() = '\n';
  std::string file = std::string(magic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
                     static_cast<char>(header.size() / 256) + header;
  return file.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

}  // namespace tiletune
