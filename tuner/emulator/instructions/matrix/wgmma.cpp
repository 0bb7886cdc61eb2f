#include <algorithm>

#include "tuner/emulator/instructions/matrix/fragment.hpp"
#include "tuner/emulator/instructions/memory/semantics.hpp"
#include "tuner/emulator/tensor_map.hpp"

// The four warps of a warpgroup meet at each wgmma, which orders nothing, and the last to come does the product. Its
// operands and accumulators belong to it until a wait.
namespace tiletune::emulator {
namespace {

constexpr int rows_per_warp = 16;
constexpr int chunk = 16;

/// An operand in shared memory.
struct Described {
  Slot descriptor;
  bool is_transposed = false;  ///< MN-major.
};

struct GroupProduct {
  Product product;
  Shape shape;
  Described a;
  std::optional<Fragment> a_in_registers;
  Described b;
  Fragment sums;
  Slot accumulates;
};

/// Reads an operand through its descriptor, a warp's share of it at a time.
class OperandReader {
 public:
  OperandReader(Warp& warp, const Described& operand, const Type& type, Origin& origin)
      : accessor_(warp, {.space = Space::shared, .through_async_proxy = true},
                  warp.order.epoch(Actor::product, all_lanes)),
        descriptor_(warp.get(operand.descriptor, 0)),
        span_(descriptor_ >> 62 == 0 ? chunk : 256 >> (descriptor_ >> 62)),
        is_transposed_(operand.is_transposed),
        element_bytes_(type.bytes()),
        origin_(origin) {
    if (((descriptor_ >> 49) & 7) != 0) {
      warp.fail(Status::unverified, "not emulated", 0, "reaches a wgmma whose descriptor has a base offset");
    }
  }

  /// Element (mn, k) of rows `first` to `first + count` goes to index mn · `mn_stride` + k · `k_stride` of `matrix`.
  /// Without a matrix, it only checks the reads.
  void read(int first, int count, Matrix* matrix, int mn_stride, int k_stride) {
    const int per_chunk = chunk / element_bytes_;
    const int lines = is_transposed_ ? 2 * per_chunk : count;
    const int length = is_transposed_ ? count : 2 * per_chunk;
    for (int line = 0; line < lines; ++line) {
      for (int along = 0; along < length; along += per_chunk) {
        const auto [mn, k] = is_transposed_ ? std::pair(along, line) : std::pair(line, along);
        const Place place = accessor_.read(0, swizzled(address_of(first + mn, k), span_), chunk, chunk);
        if (matrix != nullptr) {
          put(place, *matrix, (mn * mn_stride) + (k * k_stride), is_transposed_ ? mn_stride : k_stride);
        }
      }
    }
  }

 private:
  [[nodiscard]] uint32_t field(int shift) const { return static_cast<uint32_t>((descriptor_ >> shift) & 0x3FFF) << 4; }

  [[nodiscard]] uint32_t address_of(uint32_t mn, uint32_t k) const {
    const uint32_t leading = field(16);
    const uint32_t stride = field(32);
    const bool is_plain = span_ == chunk;
    if (!is_transposed_) {
      const uint32_t byte = k * element_bytes_;
      return field(0) + (mn / 8 * stride) + (mn % 8 * span_) + (is_plain ? byte / chunk * leading : byte);
    }
    const uint32_t byte = mn * element_bytes_;
    return field(0) + ((byte >> std::countr_zero(span_)) * (is_plain ? stride : leading)) + (byte & (span_ - 1)) +
           (k / 8 * (is_plain ? leading : stride)) + (k % 8 * span_);
  }

  void put(const Place& place, Matrix& matrix, int index, int step) {
    const auto spread = [&]<class Element>(Element) {
      std::array<Element, chunk / sizeof(Element)> elements;
      std::memcpy(elements.data(), place.bytes, chunk);
      uint32_t* to = &matrix.words[index];
      for (size_t i = 0; i < elements.size(); ++i) {
        to[i * step] = elements[i];
      }
    };
    element_bytes_ == 2 ? spread(uint16_t{}) : (element_bytes_ == 4 ? spread(uint32_t{}) : spread(uint8_t{}));
    if (!place.is_written(chunk)) [[unlikely]] {
      origin_ = accessor_.origin_of(0, place, chunk);
      for (int at = 0; at < chunk; at += element_bytes_, index += step) {
        if (place.marks(at, element_bytes_) != 0) {
          matrix.mark(index);
        }
      }
    }
  }

  Accessor accessor_;
  uint64_t descriptor_;
  uint32_t span_;
  bool is_transposed_;
  int element_bytes_;
  Origin& origin_;
};

/// A fence is needed at the start, and again once ordinary instructions have written the registers.
void require_fence(Warp& warp, const GroupProduct& how) {
  const std::vector<uint32_t>& groups = warp.frame().product_groups;
  const auto is_ordinary = [&](const Slot& slot) { return groups[slot.number()] == 0; };
  if (!warp.has_fenced_products && (how.a_in_registers || std::ranges::any_of(how.sums.slots(), is_ordinary))) {
    warp.fail(Status::wrong, "missing wgmma fence", 0,
              "starts a wgmma with no wgmma.fence since its registers were last written");
  }
}

void multiply(Warp& last, const GroupProduct& how) {
  const Shape& shape = how.shape;
  const int first = last.index() / warpgroup_size * warpgroup_size;
  TensorCore& core = tensor_core();
  Origin origin;
  const Warp* previous = nullptr;
  for (int index = 0; index < warpgroup_size; ++index) {
    Warp& warp = last.block().warps[first + index];
    if (&warp.instruction() != &last.instruction()) {
      warp.fail(Status::wrong, "divergent instruction", 0, "is at another wgmma than the rest of its warpgroup");
    }
    // Each warp reads b, but mostly they have the same descriptor and know the same.
    if (previous == nullptr || warp.get(how.b.descriptor, 0) != previous->get(how.b.descriptor, 0)) {
      core.b.reset(shape.k, shape.n, how.product.b);
      OperandReader(warp, how.b, how.product.b, origin).read(0, shape.n, &core.b, 1, shape.n);
      core.prepare(how.product);
    } else if (!warp.order.knowledge(0).told->has_clocks_of(*previous->order.knowledge(0).told)) {
      OperandReader(warp, how.b, how.product.b, origin).read(0, shape.n, nullptr, 0, 0);
    }
    previous = &warp;
    if (how.a_in_registers) {
      how.a_in_registers->read(warp, core.a, origin);
    } else {
      core.a.reset(rows_per_warp, shape.k, how.product.a);
      OperandReader(warp, how.a, how.product.a, origin).read(index * rows_per_warp, rows_per_warp, &core.a, shape.k, 1);
    }
    if (warp.get(how.accumulates, 0) != 0) {
      how.sums.read(warp, core.sums, origin);
    } else {
      core.sums.reset(rows_per_warp, shape.n, how.product.d);
      std::ranges::fill(core.sums.words, 0);
    }
    core.multiply(how.product);
    how.sums.write(warp, core.sums, origin);
    for (const Slot& slot : how.sums.slots()) {
      warp.frame().product_groups[slot.number()] = warp.order.epoch(Actor::product, all_lanes).clock;
    }
    warp.wake(all_lanes, Wait::warpgroup);
  }
}

void start_product(Decoder& decoder) {
  GroupProduct how{.product = {.instruction = ProductInstruction::wgmma, .architecture = 90},
                   .shape = take_shape(decoder)};
  Product& product = how.product;
  product.c = product.d = decoder.take_type();
  product.a = take_factor_type(decoder);
  product.b = take_factor_type(decoder);
  take_integer_modifiers(decoder, product);
  decoder.require(how.shape.m == 64 && how.shape.k * product.a.bits == 256 && product.a.bits >= 8 &&
                  product.a.bits <= 32);
  const Shape share{.m = rows_per_warp, .n = how.shape.n, .k = how.shape.k};
  how.sums = Fragment(decoder, Part::sums, share, product.d).result(decoder, 0);
  if (decoder.operand(1).kind == ptx::Operand::Kind::vector) {
    how.a_in_registers = Fragment(decoder, Part::a, share, product.a).source(decoder, 1);
  } else {
    how.a.descriptor = decoder.source(1, ptx::b64, Role::address);
  }
  how.b.descriptor = decoder.source(2, ptx::b64, Role::address);
  how.accumulates = decoder.source(3, ptx::pred, Role::address);
  if (product.a.is_float()) {
    product.negates = (decoder.constant(4) < 0) != (decoder.constant(5) < 0);
  }
  if (product.a.bits == 16) {
    how.a.is_transposed = !how.a_in_registers && decoder.constant(6) != 0;
    how.b.is_transposed = decoder.constant(how.a_in_registers ? 6 : 7) != 0;
  }
  decoder.function().has_wgmma = true;
  decoder.emit(
      [how](Warp& warp) {
        require_fence(warp, how);
        int& arrived = warp.block().at_product[warp.index() / warpgroup_size];
        if (++arrived < warpgroup_size) {
          warp.park(all_lanes, Wait::warpgroup);
        } else {
          arrived = 0;
          multiply(warp, how);
        }
      },
      {.marks = MarkRule::own, .needs_whole_warp = true});
}

void wgmma(Decoder& decoder) {
  decoder.require(decoder.take("sync") && decoder.take("aligned"));
  constexpr Traits together{.needs_whole_warp = true};
  if (decoder.take("fence")) {
    decoder.emit([](Warp& warp) { warp.has_fenced_products = true; }, together);
  } else if (decoder.take("commit_group")) {
    decoder.emit([](Warp& warp) { warp.order.commit(Actor::product, all_lanes); }, together);
  } else if (decoder.take("wait_group")) {
    decoder.emit(
        [pending = decoder.constant(0)](Warp& warp) {
          warp.order.wait(Actor::product, all_lanes, pending);
          warp.has_fenced_products = warp.has_fenced_products && pending > 0;
        },
        together);
  } else {
    decoder.require(decoder.take("mma_async"));
    start_product(decoder);
  }
}

}  // namespace

void add_warpgroup_products(InstructionSet& set) { set["wgmma"] = wgmma; }

}  // namespace tiletune::emulator
