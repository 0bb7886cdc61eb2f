#include "tuner/emulator/instructions/matrix/fragment.hpp"
#include "tuner/emulator/instructions/memory/semantics.hpp"

// What a whole warp does with matrices: mma.sync, wmma, ldmatrix, stmatrix and movmatrix.
namespace tiletune::emulator {
namespace {

using ptx::b32;

constexpr Traits together{.marks = MarkRule::own, .needs_whole_warp = true};
constexpr Type f16 = ptx::floating(ptx::format::f16);

void take_sync(Decoder& decoder) { decoder.require(decoder.take("sync") && decoder.take("aligned")); }

void emit_product(Decoder& decoder, Product product, const Fragment& a, const Fragment& b, const Fragment& c,
                  const Fragment& d) {
  take_integer_modifiers(decoder, product);
  decoder.emit(
      [product, a = a.source(decoder, 1), b = b.source(decoder, 2), c = c.source(decoder, 3),
       d = d.result(decoder, 0)](Warp& warp) mutable {
        product.architecture = warp.grid().machine().card.architecture;
        TensorCore& core = tensor_core();
        Origin origin;
        a.read(warp, core.a, origin);
        b.read(warp, core.b, origin);
        c.read(warp, core.sums, origin);
        core.prepare(product);
        core.multiply(product);
        d.write(warp, core.sums, origin);
      },
      together);
}

void emit_product(Decoder& decoder, const Product& product, const Shape& shape) {
  const bool is_wmma = product.instruction == ProductInstruction::wmma;
  if (product.a == ptx::f64) {
    decoder.take("rn");
  }
  emit_product(decoder, product, Fragment(decoder, Part::a, shape, product.a, is_wmma),
               Fragment(decoder, Part::b, shape, product.b, is_wmma), Fragment(decoder, Part::sums, shape, product.c),
               Fragment(decoder, Part::sums, shape, product.d));
}

/// Volta's m8n8k4 of f16 is four products, each by lanes 4q to 4q + 3 and the four that are 16 above them. They are
/// done as the diagonal blocks of one of 32 × 32 × 4.
void emit_volta_product(Decoder& decoder, Product product, bool a_by_columns, bool b_by_columns) {
  product.instruction = ProductInstruction::volta_mma;
  const auto arranged = [&](Part part, const Type& type, std::vector<int> starts, int element_stride,
                            auto lane_offset) {
    Fragment fragment(decoder, Part::sums, {.m = 32, .n = 32}, type);
    PerLane<int> lanes{};
    for (int lane = 0; lane < warp_size; ++lane) {
      lanes[lane] = lane_offset(lane % 16 / 4 * 8, lane / 16 * 4, lane % 4);
    }
    fragment.rearrange(part == Part::b ? 4 : 32, part == Part::a ? 4 : 32, std::move(starts), lanes, element_stride);
    return fragment;
  };
  const Fragment a =
      a_by_columns
          ? arranged(Part::a, f16, {0, 8}, 4, [](int block, int high, int t) { return (4 * (block + high)) + t; })
          : arranged(Part::a, f16, {0, 2}, 1, [](int block, int high, int t) { return 4 * (block + high + t); });
  const Fragment b =
      b_by_columns
          ? arranged(Part::b, f16, {0, 64}, 32, [](int block, int high, int t) { return block + high + t; })
          : arranged(Part::b, f16, {0, 2}, 1, [](int block, int high, int t) { return (32 * t) + block + high; });
  const auto sums = [&](const Type& type) {
    return type == f16 ? arranged(Part::sums, f16, {0, 2, 4, 6}, 1,
                                  [](int block, int high, int t) { return (32 * (block + high + t)) + block; })
                       : arranged(Part::sums, type, {0, 1, 64, 65, 4, 5, 68, 69}, 1, [](int block, int high, int t) {
                           return (32 * (block + high + (t & 1))) + block + (t & 2);
                         });
  };
  emit_product(decoder, product, a, b, sums(product.c), sums(product.d));
}

void mma(Decoder& decoder) {
  take_sync(decoder);
  const Shape shape = take_shape(decoder);
  const bool a_by_columns = decoder.choose({"row", "col"}) == 1;
  const bool b_by_columns = decoder.choose({"row", "col"}) == 1;
  Product product;
  product.d = decoder.take_type();
  product.a = take_factor_type(decoder);
  product.b = take_factor_type(decoder);
  product.c = decoder.take_type();
  if (product.a == f16 && shape.k == 4) {
    emit_volta_product(decoder, product, a_by_columns, b_by_columns);
    return;
  }
  decoder.require(!a_by_columns && b_by_columns);
  emit_product(decoder, product, shape);
}

void wmma_product(Decoder& decoder, const Shape& shape) {
  // A fragment is the same whichever way round it was loaded.
  decoder.choose({"row", "col"});
  decoder.choose({"row", "col"});
  Product product{.instruction = ProductInstruction::wmma, .d = decoder.take_type()};
  const bool names_factors = !decoder.has("f16") && (!decoder.has("f32") || decoder.has("bf16") || decoder.has("tf32"));
  product.a = names_factors ? take_factor_type(decoder) : f16;
  product.b = names_factors ? take_factor_type(decoder) : f16;
  product.c = decoder.take_type();
  emit_product(decoder, product, shape);
}

/// A wmma fragment's place in memory.
struct Tile {
  Fragment fragment;
  bool by_columns;
  Address address;
  Slot stride;
  int stride_divisor;  ///< 32 for single bits.

  /// Calls `visit(lane, slot, shift, address, bytes, alignment)` for each part of a register that is contiguous.
  template <class Visit>
  void for_each_piece(const Warp& warp, Visit visit) const {
    const PerLane<uint64_t> bases = addresses_of(warp, address);
    const int bits = fragment.type().bits;
    const int line_bytes = (by_columns ? fragment.rows() : fragment.columns()) * bits / 8;
    const bool is_packed = (fragment.index_of(0, 0, 1) - fragment.index_of(0, 0, 0) == 1) != by_columns;
    const int run = is_packed ? fragment.elements_per_register() : 1;
    for (int lane = 0; lane < warp_size; ++lane) {
      const int64_t step = static_cast<int32_t>(warp.get(stride, lane)) / stride_divisor;
      for (size_t slot = 0; slot < fragment.slots().size(); ++slot) {
        for (int element = 0; element < fragment.elements_per_register(); element += run) {
          const auto [row, column] = std::div(fragment.index_of(slot, lane, element), fragment.columns());
          const int64_t along = by_columns ? row : column;
          const size_t bytes = std::max(run * bits / 8, 1);
          // Each row or column must start on a 16-byte boundary.
          visit(lane, fragment.slots()[slot], element * bits,
                bases[lane] + (((by_columns ? column : row) * step + along) * bits / 8), bytes,
                along == 0 ? std::min(line_bytes, 16) : bytes);
        }
      }
    }
  }
};

void load_tile(Warp& warp, const Tile& tile) {
  Accessor accessor(warp, {.space = tile.address.space});
  tile.for_each_piece(warp,
                      [&](int lane, const Slot& slot, int shift, uint64_t address, size_t bytes, size_t alignment) {
                        const Place place = accessor.read(lane, address, bytes, alignment);
                        uint64_t value = 0;
                        std::memcpy(&value, place.bytes, bytes);
                        warp.set(slot, lane, (shift == 0 ? 0 : warp.get(slot, lane)) | (value << shift));
                        if (!place.is_written(bytes)) {
                          warp.mark(slot, lane, warp.marks(slot, lane) | (place.marks(0, bytes) << shift),
                                    accessor.origin_of(lane, place, bytes));
                        }
                      });
}

void write_bits(Warp& warp, Accessor& accessor, int lane, const Place& place, size_t bytes, const Slot& slot,
                int shift) {
  const uint64_t value = warp.get(slot, lane) >> shift;
  const uint64_t marks = warp.marks(slot, lane) >> shift;
  accessor.write(lane, place, reinterpret_cast<const std::byte*>(&value), bytes,
                 marks != 0 ? reinterpret_cast<const std::byte*>(&marks) : nullptr,
                 marks != 0 ? warp.origin(slot) : Origin());
}

void store_tile(Warp& warp, const Tile& tile) {
  Accessor accessor(warp, {.space = tile.address.space});
  tile.for_each_piece(
      warp, [&](int lane, const Slot& slot, int shift, uint64_t address, size_t bytes, size_t alignment) {
        write_bits(warp, accessor, lane, accessor.locate(lane, address, bytes, alignment, true), bytes, slot, shift);
      });
}

void wmma(Decoder& decoder) {
  take_sync(decoder);
  const int operation = decoder.choose({"load", "store", "mma"});
  const int divisor = decoder.has("b1") ? 32 : 1;
  const Shape shape = take_shape(decoder);
  if (operation == 2) {
    wmma_product(decoder, shape);
    return;
  }
  const bool stores = operation == 1;
  const auto part = static_cast<Part>(std::min(decoder.choose({"a", "b", "c", "d"}), 2));
  const bool by_columns = decoder.choose({"row", "col"}) == 1;
  const Space space = decoder.take_space();
  const Fragment form(decoder, part, shape, part == Part::sums ? decoder.take_type() : take_factor_type(decoder), true);
  const ptx::Operand packed{.value = int64_t{by_columns ? form.rows() : form.columns()} * divisor};
  const Tile tile{
      .fragment = stores ? form.source(decoder, 1) : form.result(decoder, 0),
      .by_columns = by_columns,
      .address = decoder.address(stores ? 0 : 1, space),
      .stride = decoder.source(decoder.operand_count() > 2 ? decoder.operand(2) : packed, b32, Role::address),
      .stride_divisor = divisor};
  decoder.emit([=](Warp& warp) { stores ? store_tile(warp, tile) : load_tile(warp, tile); },
               {.needs_whole_warp = true});
}

/// An 8 × 8 matrix of 16-bit elements. In a register, lane 4g + t has elements 2t and 2t + 1 of row g.
using Square = std::array<std::array<uint16_t, 8>, 8>;

PerLane<uint32_t> as_register(const Square& square, bool transposed) {
  Square turned = square;
  for (size_t row = 0; transposed && row < square.size(); ++row) {
    for (size_t column = 0; column < square.size(); ++column) {
      turned[row][column] = square[column][row];
    }
  }
  return std::bit_cast<PerLane<uint32_t>>(turned);
}

Square as_square(const PerLane<uint32_t>& words, bool transposed) {
  return std::bit_cast<Square>(as_register(std::bit_cast<Square>(words), transposed));
}

PerLane<uint32_t> marks_of(const Warp& warp, const Slot& slot) {
  PerLane<uint32_t> marks{};
  for (const int lane : Lanes{warp.marked_lanes(slot)}) {
    marks[lane] = static_cast<uint32_t>(warp.marks(slot, lane));
  }
  return marks;
}

PerLane<uint32_t>& words_of(const Warp& warp, const Slot& slot) {
  return *reinterpret_cast<PerLane<uint32_t>*>(warp.lanes<uint32_t>(slot));
}

/// Lane 8i + r names row r of matrix i.
Place locate_row(Warp& warp, Accessor& accessor, int lane, uint64_t address, bool writes) {
  const Place place = accessor.locate(lane, address, 16, 16, writes);
  if (place.region->space != Space::shared) {
    warp.fail(Status::crashed, "wrong memory space", lane,
              "gives ldmatrix or stmatrix an address outside shared memory");
  }
  return place;
}

void load_matrices(Warp& warp, const Address& address, const std::vector<Slot>& slots, bool transposed) {
  const PerLane<uint64_t> addresses = addresses_of(warp, address);
  Accessor accessor(warp, {.space = address.space});
  int lane = 0;
  for (const Slot& slot : slots) {
    Square square;
    Square marks{};
    std::optional<Origin> origin;
    for (size_t row = 0; row < square.size(); ++row, ++lane) {
      const Place place = locate_row(warp, accessor, lane, addresses[lane], false);
      accessor.check_read(lane, place, 16);
      std::memcpy(square[row].data(), place.bytes, 16);
      if (!place.is_written(16)) [[unlikely]] {
        marks[row] = std::bit_cast<Square::value_type>(std::array{place.marks(0, 8), place.marks(8, 8)});
        origin = accessor.origin_of(lane, place, 16);
      }
    }
    words_of(warp, slot) = as_register(square, transposed);
    for (const int receiver : Lanes{origin ? all_lanes : 0}) {
      warp.mark(slot, receiver, as_register(marks, transposed)[receiver], origin.value_or(Origin()));
    }
  }
}

void store_matrices(Warp& warp, const Address& address, const std::vector<Slot>& slots, bool transposed) {
  const PerLane<uint64_t> addresses = addresses_of(warp, address);
  Accessor accessor(warp, {.space = address.space});
  int lane = 0;
  for (const Slot& slot : slots) {
    const Square square = as_square(words_of(warp, slot), transposed);
    const Square marks = as_square(marks_of(warp, slot), transposed);
    const bool is_marked = marks != Square{};
    for (size_t row = 0; row < square.size(); ++row, ++lane) {
      accessor.write(lane, locate_row(warp, accessor, lane, addresses[lane], true),
                     reinterpret_cast<const std::byte*>(&square[row]), 16,
                     is_marked ? reinterpret_cast<const std::byte*>(&marks[row]) : nullptr,
                     is_marked ? warp.origin(slot) : Origin());
    }
  }
}

void transfer_matrices(Decoder& decoder) {
  take_sync(decoder);
  decoder.require(decoder.take("m8n8") && decoder.take("b16"));
  const bool loads = decoder.name() == "ldmatrix";
  const size_t count = size_t{1} << decoder.choose({"x1", "x2", "x4"});
  const bool transposed = decoder.take("trans");
  decoder.emit([=, address = decoder.address(loads ? 1 : 0, decoder.take_space()),
                slots = loads ? decoder.results(0, count, b32) : decoder.sources(1, count, b32)](
                   Warp& warp) { (loads ? load_matrices : store_matrices)(warp, address, slots, transposed); },
               {.needs_whole_warp = true});
}

void transpose_matrix(Decoder& decoder) {
  take_sync(decoder);
  decoder.require(decoder.take("m8n8") && decoder.take("trans") && decoder.take("b16"));
  decoder.emit([from = decoder.source(1, b32), to = decoder.result(0, b32)](
                   Warp& warp) { words_of(warp, to) = as_register(std::bit_cast<Square>(words_of(warp, from)), true); },
               {.marks = MarkRule::moved, .needs_whole_warp = true});
}

}  // namespace

void add_warp_products(InstructionSet& set) {
  set.insert({{"mma", mma},
              {"wmma", wmma},
              {"ldmatrix", transfer_matrices},
              {"stmatrix", transfer_matrices},
              {"movmatrix", transpose_matrix}});
}

}  // namespace tiletune::emulator
