// Prints what the CUDA runtime makes of some launches: a result, or the number of an error.
#include <cooperative_groups.h>

#include <cstdio>

namespace cg = cooperative_groups;

__device__ int result;

__global__ void count_blocks(int* marks) {
  marks[blockIdx.x] = 1;
  cg::this_grid().sync();
  for (unsigned i = 0; blockIdx.x + threadIdx.x == 0 && i < gridDim.x; ++i) {
    result += marks[i];
  }
}

__global__ void __cluster_dims__(2) read_neighbour() {
  __shared__ int own;
  own = 6 + blockIdx.x;
  cg::this_cluster().sync();
  if (blockIdx.x == 0) {
    result = *cg::this_cluster().map_shared_rank(&own, 1);
  }
  cg::this_cluster().sync();
}

__global__ void hoard(volatile float* values) {
  float kept[100];
  for (int i = 0; i < 100; ++i) {
    kept[i] = values[i];
  }
  for (int i = 0; i < 100; ++i) {
    values[i] = kept[99 - i];
  }
}

__global__ void __launch_bounds__(384, 1) hand_over() {
  if (threadIdx.x >= 256) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  }
}

__global__ void increment(bool waits) {
  if (waits) {
    cudaGridDependencySynchronize();
  }
  ++result;
}

void print_result(const char* what) {
  int value = 0;
  const int zero = 0;
  cudaMemcpyFromSymbol(&value, result, sizeof value);
  cudaMemcpyToSymbol(result, &zero, sizeof zero);
  std::printf("%s: %d\n", what, value);
}

void print_error(const char* what) {
  cudaDeviceSynchronize();
  std::printf("%s: %d\n", what, static_cast<int>(cudaGetLastError()));
}

int main() {
  int* marks = nullptr;
  cudaMalloc(&marks, 4096);
  void* arguments[] = {&marks};
  cudaLaunchCooperativeKernel(count_blocks, 4, 64, arguments);
  print_result("grid barrier");
  cudaLaunchCooperativeKernel(count_blocks, 1000, 1024, arguments);
  print_error("too large to cooperate");
  read_neighbour<<<2, 1>>>();
  print_result("cluster");
  hoard<<<1, 1024>>>(reinterpret_cast<float*>(marks));
  print_error("registers");
  hand_over<<<1, 384>>>();
  print_error("registers handed over");
  hand_over<<<1, 384, 65536>>>();
  print_error("shared memory not asked for");
  cudaFuncSetAttribute(hand_over, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  hand_over<<<1, 384, 65536>>>();
  print_error("shared memory asked for");

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  increment<<<1, 1, 0, stream>>>(false);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
  cudaGraphLaunch(executable, stream);
  print_result("graph, twice");
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  std::printf("allocation under capture: %d\n", static_cast<int>(cudaMalloc(&marks, 4)));
  cudaStreamEndCapture(stream, &graph);
  print_error("spoilt capture");

  cudaLaunchAttribute dependent{cudaLaunchAttributeProgrammaticStreamSerialization};
  dependent.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 1, 0, stream, &dependent, 1};
  cudaLaunchKernelEx(&config, increment, true);
  print_error("dependent launch that waits");
  cudaLaunchKernelEx(&config, increment, false);
  print_error("dependent launch that does not");
  print_error("and after that");
}
