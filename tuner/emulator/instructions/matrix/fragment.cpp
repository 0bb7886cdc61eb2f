#include "tuner/emulator/instructions/matrix/fragment.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace tiletune::emulator {

Shape take_shape(Decoder& decoder) {
  Shape shape;
  const bool is_read =
      std::sscanf(std::string(decoder.take_numbered("m")).c_str(), "m%3dn%3dk%3d", &shape.m, &shape.n, &shape.k) == 3;
  shape.k /= decoder.has("b1") ? 32 : 1;
  decoder.require(is_read && shape.m > 0 && shape.m <= 64 && shape.n > 0 && shape.n <= 256 && shape.k > 0 &&
                  shape.k <= 64 && shape.m % 8 == 0 && shape.n % 8 == 0);
  return shape;
}

Type take_factor_type(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.require(type.count == 1 && (type.is_float() ? type != ptx::f32 : type.bits <= 8));
  return type.bits == 1 ? ptx::b32 : type;
}

void take_integer_modifiers(Decoder& decoder, Product& product) {
  const auto is_sum = [&](const Type& type) {
    if (!product.a.is_float()) {
      return type == ptx::integer(32, true);
    }
    return product.a == ptx::f64 ? type == ptx::f64 : type == ptx::f32 || type == ptx::floating(ptx::format::f16);
  };
  decoder.require(product.a.is_float() == product.b.is_float() && product.a.bits == product.b.bits &&
                  is_sum(product.c) && is_sum(product.d));
  if (product.a == ptx::b32) {
    product.uses_xor = decoder.choose({"and", "xor"}) == 1;
    decoder.require(decoder.take("popc"));
  }
  product.saturates = !product.a.is_float() && decoder.take("satfinite");
}

Fragment::Fragment(Decoder& decoder, Part part, const Shape& shape, const Type& type, bool is_wmma)
    : type_(type),
      rows_(part == Part::b ? shape.k : shape.m),
      columns_(part == Part::a ? shape.k : shape.n),
      per_register_(std::max(32 / type.bits, 1)),
      element_stride_(part == Part::b ? columns_ : 1) {
  const int per_lane = part == Part::sums ? 2 : per_register_;
  const int tile_rows = part == Part::b ? 4 * per_lane : 8;
  const int tile_columns = part == Part::b ? 8 : 4 * per_lane;
  decoder.require(type.bits <= 64 && per_register_ <= per_lane && rows_ % tile_rows == 0 &&
                  columns_ % tile_columns == 0);
  for (int lane = 0; lane < warp_size; ++lane) {
    const int along = lane % 4 * per_lane;
    lanes_[lane] = part == Part::b ? (along * columns_) + (lane / 4) : (lane / 4 * columns_) + along;
  }
  for (int left = 0; left < columns_; left += tile_columns) {
    for (int top = 0; top < rows_; top += tile_rows) {
      for (int element = 0; element < per_lane; element += per_register_) {
        starts_.push_back((top * columns_) + left + element);
      }
    }
  }
  // wmma's factors of f16 always have eight registers, and hold copies in those that they do not need.
  for (size_t i = 0; is_wmma && part != Part::sums && type.format == ptx::format::f16 && starts_.size() < 8; ++i) {
    starts_.push_back(starts_[i]);
  }
}

void Fragment::rearrange(int rows, int columns, std::vector<int> starts, const PerLane<int>& lanes,
                         int element_stride) {
  rows_ = rows;
  columns_ = columns;
  starts_ = std::move(starts);
  lanes_ = lanes;
  element_stride_ = element_stride;
}

Fragment Fragment::source(Decoder& decoder, size_t operand) const {
  Fragment bound = *this;
  bound.slots_ = decoder.sources(operand, starts_.size(), type_.bits > 32 ? type_ : ptx::b32);
  return bound;
}

Fragment Fragment::result(Decoder& decoder, size_t operand) const {
  Fragment bound = *this;
  bound.slots_ = decoder.results(operand, starts_.size(), type_.bits > 32 ? type_ : ptx::b32);
  return bound;
}

void Fragment::read(const Warp& warp, Matrix& matrix, Origin& origin) const {
  matrix.reset(rows_, columns_, type_);
  const auto mask = static_cast<uint32_t>(ptx::low_bits(type_.bits));
  // Backward, so that of copies the first counts.
  for (size_t i = slots_.size(); i-- > 0;) {
    const Slot& slot = slots_[i];
    for (int element = 0; element < per_register_ && !slot.is_wide; ++element) {
      const uint32_t* from = warp.lanes<uint32_t>(slot);
      uint32_t* to = &matrix.words[starts_[i] + (element * element_stride_)];
      const int shift = element * type_.bits;
      for (int lane = 0; lane < warp_size; ++lane) {
        to[lanes_[lane]] = (from[lane] >> shift) & mask;
      }
    }
    for (int lane = 0; lane < warp_size && slot.is_wide; ++lane) {
      std::memcpy(&matrix.words[2 * index_of(i, lane, 0)], &warp.lanes<uint64_t>(slot)[lane], sizeof(uint64_t));
    }
    for (const int lane : Lanes{warp.has_marks() ? warp.marked_lanes(slot) : 0}) {
      origin = warp.origin(slot);
      for (int element = 0; element < per_register_; ++element) {
        if (((warp.marks(slot, lane) >> (element * type_.bits)) & ptx::low_bits(type_.bits)) != 0) {
          matrix.mark(index_of(i, lane, element));
        }
      }
    }
  }
}

void Fragment::write(Warp& warp, const Matrix& matrix, const Origin& origin) const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    for (int element = 0; element < per_register_ && !slot.is_wide; ++element) {
      const uint32_t* from = &matrix.words[starts_[i] + (element * element_stride_)];
      auto* to = warp.lanes<uint32_t>(slot);
      const int shift = element * type_.bits;
      for (int lane = 0; lane < warp_size; ++lane) {
        to[lane] = (element == 0 ? 0 : to[lane]) | (from[lanes_[lane]] << shift);
      }
    }
    for (int lane = 0; lane < warp_size && slot.is_wide; ++lane) {
      std::memcpy(&warp.lanes<uint64_t>(slot)[lane], &matrix.words[2 * index_of(i, lane, 0)], sizeof(uint64_t));
    }
  }
  if (!matrix.marks.empty() || warp.has_marks()) {
    write_marks(warp, matrix, origin);
  }
}

void Fragment::write_marks(Warp& warp, const Matrix& matrix, const Origin& origin) const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    for (const int lane : Lanes{!matrix.marks.empty() ? all_lanes : warp.marked_lanes(slot)}) {
      uint64_t marks = 0;
      for (int element = 0; element < per_register_ && !matrix.marks.empty(); ++element) {
        marks |= matrix.marks[index_of(i, lane, element)] ? ptx::low_bits(type_.bits) << (element * type_.bits) : 0;
      }
      warp.mark(slot, lane, marks, origin);
    }
  }
}

}  // namespace tiletune::emulator
