#pragma once

#include <cuda.h>

#include <mutex>

#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/module.hpp"

// A stand-in for CUDA's driver and runtime, whose cards are emulated. It refuses what a driver refuses. Work is done
// as it is issued, unless a stream is capturing, and a finding spoils the context as a fault does on a card.
//
// TILETUNE_STAND_IN lists the cards, each as an architecture and perhaps a count of multiprocessors: "90:2,80".
namespace tiletune::stand_in {

using emulator::Machine;

/// What a call ends in.
struct Refused {
  CUresult error;
};

inline void require(bool holds, CUresult error = CUDA_ERROR_INVALID_VALUE) {
  if (!holds) {
    throw Refused{error};
  }
}

using Work = std::function<void()>;

}  // namespace tiletune::stand_in

// NOLINTBEGIN(readability-identifier-naming): cuda.h names these, and leaves them to the driver.
struct CUstream_st {
  bool is_blocking = true;  ///< It synchronises with the default stream.
  std::optional<std::vector<tiletune::stand_in::Work>> captured;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  bool is_capture_spoilt = false;
};

struct CUgraph_st {
  std::vector<tiletune::stand_in::Work> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUevent_st {
  bool is_timed = true;
  std::optional<uint64_t> clock;
};

struct CUfunc_st {
  tiletune::emulator::Kernel* kernel = nullptr;
  int most_dynamic_shared_bytes = 0;
  bool allows_large_clusters = false;
};

struct CUmod_st {
  std::unique_ptr<tiletune::emulator::Module> module;
  std::map<std::string, CUfunc_st, std::less<>> functions;
  const void* fat_binary = nullptr;  ///< If a program registered it.
};

/// A card, and its primary context.
struct CUctx_st {
  int ordinal = 0;
  tiletune::emulator::Machine machine;
  CUresult fault = CUDA_SUCCESS;  ///< It sticks.
  std::map<uint64_t, tiletune::Memory> allocations;
  std::list<CUstream_st> streams;
  std::list<CUmod_st> modules;
};
// NOLINTEND(readability-identifier-naming)

namespace tiletune::stand_in {

using Context = CUctx_st;

constexpr size_t memory_bytes = size_t{8} << 30;

std::deque<Context>& contexts();
/// This thread's.
Context*& current_context();
/// The same, where there must be a sound one.
Context& context();

std::recursive_mutex& mutex();

/// Runs the body of a function of the API.
CUresult guarded(const std::function<void()>& body);

/// Does the work, or adds it to the stream's capture.
void issue(CUstream stream, Work work);

/// For a call that a capture forbids: one that waits for `stream`, or with no stream one that may wait for any.
void require_no_capture(std::optional<CUstream> stream);

/// `cubin` may be empty.
CUmod_st& load_module(std::string_view cubin, std::string ptx);

}  // namespace tiletune::stand_in
