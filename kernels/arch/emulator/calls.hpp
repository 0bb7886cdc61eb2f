#pragma once

// What an emulated kernel asks of the emulator, which exports these from the executable.
// Each call acts for the unit that is running.
#pragma GCC visibility push(default)
namespace tiletune::emulator {

struct Triple {
  unsigned x;
  unsigned y;
  unsigned z;
};

enum class Queue : unsigned char { copies, box_stores, products };
enum class Factor : unsigned char { f16, bf16, tf32 };
enum class Scope : unsigned char { cube, device };
enum class Stop : unsigned char { trap, failed_assertion, inline_ptx };

struct GroupProduct {
  Factor factor;
  int columns;
  unsigned long long a;
  unsigned long long b;
  bool a_k_major;
  bool b_k_major;
  bool accumulate;
};

/// Each lane holds elements lane, lane + 32, ... of each row-major matrix.
struct FragmentProduct {
  int m;
  int n;
  int k;
  const float* a;
  const float* b;
  float* sums;
};

inline namespace calls {

// Memory.
[[gnu::const]] unsigned char* dynamic_shared();
[[gnu::const]] unsigned shared_address(const void* pointer);
void require_alignment(const void* address, int bytes);
void load(void* to, const void* from, int bytes);
void store(void* to, const void* from, int bytes);
/// Checks an atomic access and returns the old value. No other unit runs before `end_atomic`.
unsigned long long begin_atomic(void* address, int bytes);
void end_atomic(void* address, int bytes, unsigned long long value);
void fence(Scope scope);

// Barriers. `sync_cube` returns how many units passed a true predicate.
int sync_cube(int line, bool predicate);
void named_barrier(int barrier, int units, bool waits);
void sync_plane(unsigned mask);
void barrier_init(void* barrier, int arrivals);
void barrier_arrive(void* barrier, int expected_bytes);
void barrier_wait(void* barrier, int parity);
void yield();
[[noreturn]] void stop(Stop why, const char* detail);

// Exchanges within a plane.
unsigned long long shuffle(unsigned mask, unsigned long long value, int source_lane);
/// The lanes that passed the same value as this one.
unsigned match(unsigned mask, unsigned long long value);
unsigned ballot(unsigned mask, bool predicate);
unsigned reduce(unsigned mask, unsigned value, unsigned (*combine)(unsigned, unsigned));
unsigned active_lanes();

// Asynchronous copies.
void copy_async(void* to, const void* from, int bytes, int present);
void load_box(void* to, const void* map, const int* at, int rank, void* barrier);
void store_box(const void* from, const void* map, const int* at, int rank);
void commit(Queue queue);
void wait(Queue queue, int pending);
void fence_async_proxy();

// Tensor cores.
void mma(Factor factor, float* sums, const unsigned* a, unsigned b0, unsigned b1);
void load_matrices(unsigned* words, const void* row, bool transposed);
void wgmma(const GroupProduct& product, float* sums);
void fence_products();
void wmma(const FragmentProduct& product);

}  // namespace calls
}  // namespace tiletune::emulator
#pragma GCC visibility pop
