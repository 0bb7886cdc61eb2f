#include <algorithm>
#include <cstring>

#include "kernels/arch/numbers.cuh"
#include "tuner/devices/emulator/accesses.hpp"
#include "tuner/devices/emulator/copies.hpp"
#include "tuner/devices/emulator/swizzle.hpp"

// mma.sync, ldmatrix, wgmma and wmma, in the layouts that kernels/arch states.
namespace tiletune::emulator {
namespace {

constexpr int widest_product = 256;

/// The 32 bytes of depth that one instruction takes of a factor, as [depth][row].
template <int Rows>
using Slice = std::array<std::array<float, Rows>, 16>;

constexpr int per_word(Factor factor) { return factor == Factor::tf32 ? 1 : 2; }

float decode(Factor factor, uint32_t word, int half) {
  if (factor == Factor::tf32) {
    return float_from(word & 0xFFFFE000);  // Tensor cores ignore the low bits.
  }
  const auto bits = static_cast<u16>(word >> (16 * half));
  return factor == Factor::f16 ? widen(f16{bits}) : widen(bf16{bits});
}

template <int Rows>
void put_word(Slice<Rows>& slice, Factor factor, int row, int index, uint32_t word) {
  for (int half = 0; half < per_word(factor); ++half) {
    slice[(index * per_word(factor)) + half][row] = decode(factor, word, half);
  }
}

template <class Offering>
Offering& offering_of(const Unit& unit) {
  return *static_cast<Offering*>(unit.offering);
}

void require_whole_plane(uint32_t present, const char* instruction) {
  if (present != whole_plane) {
    machine.fail(Status::wrong, "divergent instruction",
                 fmt::format("reaches {} without the rest of its plane", instruction));
  }
}

/// Adds a · bᵀ to accumulators in which value 4j + 2h + e of lane 4g + t is row g + 8h, column 8j + 2t + e.
template <int Columns, class SumsOfLane>
void accumulate(const Slice<16>& a, const Slice<Columns>& b, Factor factor, int columns, SumsOfLane sums_of) {
  for (int row = 0; row < 16; ++row) {
    std::array<float, Columns> products{};
    for (int step = 0; step < 8 * per_word(factor); ++step) {
      for (int column = 0; column < columns; ++column) {
        products[column] += a[step][row] * b[step][column];
      }
    }
    for (int column = 0; column < columns; ++column) {
      sums_of((row % 8 * 4) + (column % 8 / 2))[(column / 8 * 4) + (row / 8 * 2) + (column % 2)] += products[column];
    }
  }
}

struct PlaneProduct {
  Factor factor;
  float* sums;
  const unsigned* a;
  std::array<unsigned, 2> b;
};

void complete_mma(uint32_t present, Unit* units) {
  require_whole_plane(present, "mma.sync");
  Slice<16> a{};
  Slice<8> b{};
  const Factor factor = offering_of<PlaneProduct>(units[0]).factor;
  for (int lane = 0; lane < plane_size; ++lane) {
    const auto& own = offering_of<PlaneProduct>(units[lane]);
    for (int i = 0; i < 4; ++i) {
      put_word<16>(a, factor, (lane / 4) + (i % 2 * 8), (lane % 4) + (i / 2 * 4), own.a[i]);
    }
    for (int i = 0; i < 2; ++i) {
      put_word<8>(b, factor, lane / 4, (lane % 4) + (i * 4), own.b[i]);
    }
  }
  accumulate<8>(a, b, factor, 8, [&](int lane) { return offering_of<PlaneProduct>(units[lane]).sums; });
}

struct MatrixLoad {
  unsigned* words;
  std::array<u16, 8> row;
  bool transposed;
};

void complete_load(uint32_t present, Unit* units) {
  require_whole_plane(present, "ldmatrix");
  for (int lane = 0; lane < plane_size; ++lane) {
    const auto& own = offering_of<MatrixLoad>(units[lane]);
    for (int matrix = 0; matrix < 4; ++matrix) {
      const auto element = [&](int column) -> unsigned {
        const int row = lane / 4;
        return offering_of<MatrixLoad>(units[(8 * matrix) + (own.transposed ? column : row)])
            .row[own.transposed ? row : column];
      };
      own.words[matrix] = element(lane % 4 * 2) | (element((lane % 4 * 2) + 1) << 16);
    }
  }
}

/// Reads rows `first` to `first + count` of a wgmma operand through its descriptor.
template <int Rows>
void read_operand(Slice<Rows>& slice, uint64_t descriptor, bool k_major, Factor factor, int first, int count) {
  const auto field = [&](int shift) { return static_cast<uint32_t>((descriptor >> shift) & 0x3FFF) << 4; };
  const uint32_t start = field(0);
  const uint32_t leading = field(16);
  const uint32_t stride = field(32);
  if (descriptor >> 62 == 0) {
    machine.fail(Status::unsupported, "wgmma without a swizzle", "uses a layout that the emulator does not know");
  }
  const uint32_t span = 256 >> (descriptor >> 62);
  const Access access{.reads = true, .until = end_of_open_group(Queue::products), .async_proxy = true};
  const auto chunk_at = [&](uint32_t address) {
    const std::byte* from = shared_pointer(swizzle(address, span));
    std::array<uint32_t, 4> words{};
    check_access(from, sizeof words, access);
    std::memcpy(words.data(), from, sizeof words);
    return words;
  };
  for (int row = first; k_major && row < first + count; ++row) {
    for (int half = 0; half < 2; ++half) {
      const auto words = chunk_at(start + (row / 8 * stride) + (row % 8 * span) + (16 * half));
      for (int i = 0; i < 4; ++i) {
        put_word<Rows>(slice, factor, row - first, (4 * half) + i, words[i]);
      }
    }
  }
  const uint32_t per_row = span / 2;
  for (int row = first; !k_major && row < first + count; row += 8) {
    for (int step = 0; step < 16; ++step) {
      const auto words =
          chunk_at(start + (row / per_row * leading) + (row % per_row * 2) + (step / 8 * stride) + (step % 8 * span));
      for (int i = 0; i < 8; ++i) {
        slice[step][row - first + i] = decode(factor, words[i / 2], i % 2);
      }
    }
  }
}

struct GroupShare {
  const GroupProduct& product;
  float* sums;
};

/// Each plane of a group does its own 16 rows, and owns what it reads until its own wait.
void complete_wgmma(uint32_t present, Unit* units) {
  require_whole_plane(present, "wgmma");
  const GroupProduct& product = offering_of<GroupShare>(units[0]).product;
  Slice<16> a{};
  Slice<widest_product> b{};
  read_operand<16>(a, product.a, product.a_k_major, product.factor, machine.current() / plane_size % 4 * 16, 16);
  read_operand<widest_product>(b, product.b, product.b_k_major, product.factor, 0, product.columns);
  accumulate<widest_product>(a, b, product.factor, product.columns,
                             [&](int lane) { return offering_of<GroupShare>(units[lane]).sums; });
}

void complete_wmma(uint32_t present, Unit* units) {
  require_whole_plane(present, "wmma::mma_sync");
  const auto lane_with = [&](int element) { return offering_of<FragmentProduct>(units[element % plane_size]); };
  const FragmentProduct shape = lane_with(0);
  for (int element = 0; element < shape.m * shape.n; ++element) {
    float sum = 0;
    for (int step = 0; step < shape.k; ++step) {
      const int left = (element / shape.n * shape.k) + step;
      const int right = (step * shape.n) + (element % shape.n);
      sum += lane_with(left).a[left / plane_size] * lane_with(right).b[right / plane_size];
    }
    lane_with(element).sums[element / plane_size] += sum;
  }
}

}  // namespace

void calls::wmma(const FragmentProduct& product) {
  machine.called_from(__builtin_return_address(0));
  FragmentProduct own = product;
  meet(whole_plane, "wmma::mma_sync", &own, complete_wmma);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the plane's last lane writes through it.
void calls::mma(Factor factor, float* sums, const unsigned* a, unsigned b0, unsigned b1) {
  machine.called_from(__builtin_return_address(0));
  PlaneProduct own{.factor = factor, .sums = sums, .a = a, .b = {b0, b1}};
  meet(whole_plane, "mma.sync", &own, complete_mma);
}

// NOLINTNEXTLINE(readability-non-const-parameter): as above.
void calls::load_matrices(unsigned* words, const void* row, bool transposed) {
  machine.called_from(__builtin_return_address(0));
  MatrixLoad own{.words = words, .transposed = transposed};
  check_space(row, Space::shared, "ldmatrix");
  check_alignment(row, sizeof own.row);
  check_access(row, sizeof own.row, {.reads = true});
  std::memcpy(own.row.data(), row, sizeof own.row);
  meet(whole_plane, "ldmatrix", &own, complete_load);
}

void calls::fence_products() { machine.unit().products_fenced = true; }

void calls::wgmma(const GroupProduct& product, float* sums) {
  Unit& unit = machine.called_from(__builtin_return_address(0));
  machine.require_architecture(90, "wgmma");
  if (!unit.products_fenced) {
    machine.fail(Status::wrong, "missing wgmma fence", "starts a wgmma with no fence_products before it");
  }
  machine.cube.has_used_wgmma = true;
  const std::span<float> own_sums(sums, product.columns / 2);
  std::erase_if(unit.busy_sums, [&](const BusySums& busy) { return busy.sums.data() == sums; });
  unit.busy_sums.push_back({.sums = own_sums, .group = end_of_open_group(Queue::products).clock});
  if (!product.accumulate) {
    std::ranges::fill(own_sums, 0.0F);
  }
  GroupShare own{.product = product, .sums = sums};
  meet(whole_plane, "wgmma", &own, complete_wgmma);
}

}  // namespace tiletune::emulator
