#include "tuner/emulator/runtime/stand_in.hpp"

// The driver's functions for streams, events and graphs.
using namespace tiletune::stand_in;  // NOLINT(google-build-using-namespace)

namespace {

/// The clock counts warp instructions, which says nothing of a card's time.
constexpr float milliseconds_per_step = 1e-5F;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has a style of its own.
CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return guarded(
      [&] { *stream = &context().streams.emplace_back(CUstream_st{.is_blocking = flags != CU_STREAM_NON_BLOCKING}); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return guarded([&] {
    require(context().streams.remove_if([&](const CUstream_st& one) { return &one == stream; }) == 1,
            CUDA_ERROR_INVALID_HANDLE);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return guarded([&] { require_no_capture(stream); });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return guarded([&] {
    context();
    require(stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD,
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream->captured, CUDA_ERROR_ILLEGAL_STATE);
    *stream = {.is_blocking = stream->is_blocking, .captured = std::vector<Work>(), .capture_mode = mode};
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return guarded([&] {
    *graph = nullptr;
    require(stream != nullptr && stream->captured, CUDA_ERROR_ILLEGAL_STATE);
    std::vector<Work> nodes = std::exchange(stream->captured, std::nullopt).value_or(std::vector<Work>());
    require(!stream->is_capture_spoilt, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *graph = new CUgraph_st{std::move(nodes)};
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return guarded([&] { require(std::unique_ptr<CUgraph_st>(graph) != nullptr); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  return guarded([&] {
    require(graph != nullptr);
    *executable = new CUgraphExec_st{*graph};
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return guarded([&] { require(std::unique_ptr<CUgraphExec_st>(executable) != nullptr); });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return guarded([&] {
    require(executable != nullptr);
    require_no_capture(stream);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return guarded([&] {
    require(executable != nullptr);
    require_no_capture(stream);
    issue(stream, [executable] {
      for (const Work& node : executable->nodes) {
        node();
      }
    });
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return guarded([&] {
    context();
    *event = new CUevent_st{.is_timed = (flags & CU_EVENT_DISABLE_TIMING) == 0};
  });
}

CUresult cuEventDestroy(CUevent event) {
  return guarded([&] { require(std::unique_ptr<CUevent_st>(event) != nullptr, CUDA_ERROR_INVALID_HANDLE); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return guarded([&] {
    require(event != nullptr, CUDA_ERROR_INVALID_HANDLE);
    issue(stream, [event] { event->clock = ++context().machine.clock; });
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return guarded([&] {
    context();
    require(event != nullptr, CUDA_ERROR_INVALID_HANDLE);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  return guarded([&] {
    context();
    const auto clock_of = [](CUevent event) {
      require(event != nullptr && event->is_timed && event->clock, CUDA_ERROR_INVALID_HANDLE);
      return static_cast<int64_t>(event->clock.value_or(0));
    };
    *milliseconds = static_cast<float>(clock_of(stop) - clock_of(start)) * milliseconds_per_step;
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
