#include "tests/support/planted.hpp"

namespace tiletune {
namespace {

TEST_F(Planted, TheCorrectTwinsPass) {
  for (const char* kernel : {"strided", "atomic_split", "last_cube", "producer_consumer"}) {
    const Outcome outcome = gate(kernel);
    EXPECT_EQ(outcome.code, 0) << outcome.out;
    EXPECT_GE(outcome.candidates("passed").size(), 15) << kernel;
  }
}

constexpr const char* store = "c[row * c_row + column * c_column] = sum;";
constexpr const char* add = "sum += a_tile[y][i] * b_tile[i][x];";
constexpr const char* edge = "if (row < m && column < n) {";
constexpr const char* begin = "float sum = 0;";

std::vector<PlantedFault> wrong_values() {
  return {
      {"WritesNothing", "strided", store, "", "wrong", "16384 of 16384 elements of c are wrong .16384 hold poison"},
      {"WritesZeros", "strided", "] = sum;", "] = 0;", "wrong", "first c.0, 0, 0.: expected -?[0-9]+, got 0"},
      {"SkipsTheLastDepthTile", "strided", "start < k;", "start + tile <= k;", "wrong", "elements of c are wrong"},
      {"SkipsTheRaggedColumns", "strided", "ceil_div(n, 16)", "max(n / 16, 1)", "wrong", "only in the last 5 columns"},
      {"SkipsTheLastRow", "strided", edge, "if (row < m - 1 && column < n) {", "wrong", "only in the last of the rows"},
      {"IgnoresAnInputStride", "strided", "(start + x) * a_step", "(start + x)", "wrong", "elements of c are wrong"},
      {"IgnoresTheOutputStride", "strided", "c[row * c_row", "c[row * n", "wrong", "wrote [0-9]+ elements outside c"},
      {"AccumulatesInF16", "strided", add, "sum = __half2float(__float2half(sum + a_tile[y][i] * b_tile[i][x]));",
       "wrong", "are wrong"},
      {"RoundsInputsToTf32", "strided", "sum += a_tile[y][i]",
       "sum += __uint_as_float(__float_as_uint(a_tile[y][i]) + 0x1000 & 0xFFFFE000)", "wrong", "on exact inputs"},
      {"IsOffInTheFifthDigitOnFractions", "strided", "] = sum;", "] = sum == floorf(sum) ? sum : sum * 1.00005F;",
       "wrong", "on uniform inputs"},
  };
}

std::vector<PlantedFault> bad_accesses() {
  return {
      {"WritesOnePastTheEnd", "strided", "] = sum;",
       "] = sum; if (row == m - 1 && column == n - 1) c[row * c_row + n * c_column] = 0;", "crashed",
       "out-of-bounds write: at .*strided.cu:@, thread .* writes 4 bytes of c at byte offset 65536"},
      {"WritesOneBeforeTheStart", "strided", begin, "float sum = 0; if (row + column == 0) c[-1] = 0;", "crashed",
       "c at byte offset -4"},
      {"ReadsOnePastTheEndTimesZero", "strided", begin, "float sum = 0 * a[(m - 1) * a_row + (k - 1) * a_step + 1];",
       "crashed", "out-of-bounds read: at .*strided.cu:@"},
      {"AddsIntoTheOutput", "strided", "] = sum;", "] += sum;", "wrong",
       "uninitialised read.* reads c at byte offset 0"},
      {"ChangesAnInput", "strided", edge,
       "if (row + column == 0) const_cast<float*>(b)[0] = 0; if (row < m && column < n) {", "wrong",
       "write to an input.* writes b at byte offset 0"},
      {"IndexesPastASharedArray", "strided", "sum += a_tile[y][i]", "sum += 0 * a_tile[y + 1][i] + a_tile[y][i]",
       "crashed", "out-of-bounds"},
      {"PointsPastASharedArray", "strided", add,
       "sum += a_tile[y][i] * b_tile[i][x] + 0 * (&b_tile[0][0])[k * tile * tile];", "crashed",
       "out-of-bounds read.*shared array"},
      {"IndexesPastALocalArray", "strided", begin, "float few[4] = {}; few[x] = 1; float sum = 0 * few[y % 4];",
       "crashed", "local memory at byte offset 16"},
      {"LoadsAMisalignedVector", "strided", begin,
       "float4 v = {}; if (k >= 8) v = __ldg(reinterpret_cast<const float4*>(a + 1)); float sum = 0 * (v.x + v.w);",
       "crashed", "misaligned access.*aligned to 16 bytes, and uses a at byte offset 4"},
      {"ReadsSharedMemoryThatNothingWrote", "atomic_split", "sums[threadIdx.x] = 0;", "", "wrong",
       "uninitialised read.*shared array sums"},
      {"ReadsWorkspaceThatNothingWrote", "last_cube", R"(, "zero": ["workspace"])", "", "wrong",
       "uninitialised read.*the workspace"},
      {"OverrunsDynamicSharedMemory", "producer_consumer", R"("shared_bytes": 256)", R"("shared_bytes": 252)",
       "crashed", "dynamic shared memory at byte offset 252"},
      {"FollowsANullPointer", "strided", begin, "float sum = *reinterpret_cast<const float*>(a_row / 1000000);",
       "crashed", "far from every buffer"},
      {"Traps", "strided", begin, "float sum = 0; if (row == m - 1) __trap();", "crashed", "trap: at .*strided.cu:@"},
      {"FailsAnAssertion", "strided", begin, "float sum = 0; assert(row < 16);", "crashed",
       "failed assertion: at strided.cu:@, .* row < 16 is false"},
      {"PromisesFewerThreadsThanItGets", "strided", "void product", "void __launch_bounds__(128) product", "crashed",
       "256 threads, where the kernel's __launch_bounds__ allow 128"},
      {"IsNotCuda", "strided", begin, "float sums[k]; float sum = 0;", "compile_error", "strided.cu.@."},
  };
}

std::vector<PlantedFault> bad_synchronisation() {
  return {
      {"DropsTheBarrierAfterFilling", "strided", "__syncthreads();  // filled", "", "wrong", "shared array [ab]_tile"},
      {"DropsTheBarrierAfterUsing", "strided", "__syncthreads();  // used", "", "wrong",
       "race on shared memory: at .*strided.cu:[0-9]+, thread .* the shared array ._tile at byte offset [0-9]+, which "
       "thread .* at .*strided.cu:[0-9]+"},
      {"SynchronisesOnlyItsWarp", "strided", "__syncthreads();  // used", "__syncwarp();", "wrong",
       "race on shared memory"},
      {"ExitsBeforeABarrier", "strided", begin, "float sum = 0; if (row >= m) return;", "wrong",
       "uninitialised read.*b_tile"},
      {"MeetsAtTwoDifferentBarriers", "strided", "__syncthreads();  // used",
       "if (x < 8) { __syncthreads(); __nanosleep(1); }\nelse { __nanosleep(1); __syncthreads(); }", "wrong",
       "divergent barrier"},
      {"Hangs", "strided", edge,
       R"(while (m == 7 && n == 29) { sum += 1; asm volatile("" : "+f"(sum)); } if (row < m && column < n) {)",
       "timeout", "hang: at .*strided.cu:@"},
      {"AddsToSharedMemoryWithoutAnAtomic", "atomic_split", "atomicAdd(&sums[threadIdx.x], sum);",
       "sums[threadIdx.x] += sum;", "wrong", "race on shared memory"},
      {"AddsToGlobalMemoryWithoutAnAtomic", "atomic_split", "atomicAdd(&c[row * n + column], sums[threadIdx.x]);",
       "c[row * n + column] += sums[threadIdx.x];", "wrong",
       "race on global memory.*block .0, 0, 1. reads c .* block .0, 0, 0. wrote"},
      {"ClearsTheOutputInItsFirstBlock", "atomic_split", "sums[threadIdx.x] = 0;",
       "sums[threadIdx.x] = 0; if (blockIdx.z == 0 && column < n) c[row * n + column] = 0;", "wrong",
       "race on global memory"},
      {"TakesItsTicketWithoutAFence", "last_cube", "__threadfence();", "", "wrong",
       "race on global memory.*the workspace"},
      {"FencesOnlyItsOwnBlock", "last_cube", "__threadfence();", "__threadfence_block();", "wrong",
       "race on global memory"},
      {"TakesItsTicketBeforeTheOthersHaveWritten", "last_cube", "__syncthreads();  // published", "", "wrong",
       "race on global memory"},
      {"UsesACopyBeforeItsWait", "producer_consumer", "arch::wait_copies<0>();", "", "wrong",
       "before its wait.*a cp.async of thread"},
      {"WaitsForTooFewCopies", "producer_consumer", "wait_copies<0>", "wait_copies<1>", "wrong", "before its wait"},
      {"ReleasesASlotBeforeItsWarpHasRead", "producer_consumer", "__syncwarp();", "", "wrong", "race on shared memory"},
      {"NeverReleasesASlot", "producer_consumer", "arch::barrier_arrive(&empty[slot]);", "", "timeout",
       "deadlock: .* 31 more wait at a barrier at .*consumer.cu:[0-9]+; .* at an mbarrier at .*consumer.cu:[0-9]+"},
  };
}

INSTANTIATE_TEST_SUITE_P(WrongValues, PlantedFaults, testing::ValuesIn(wrong_values()), name_of_fault);
INSTANTIATE_TEST_SUITE_P(BadAccesses, PlantedFaults, testing::ValuesIn(bad_accesses()), name_of_fault);
INSTANTIATE_TEST_SUITE_P(BadSynchronisation, PlantedFaults, testing::ValuesIn(bad_synchronisation()), name_of_fault);

}  // namespace
}  // namespace tiletune
