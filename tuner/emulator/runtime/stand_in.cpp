#include "tuner/emulator/runtime/stand_in.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "catalogue/text.hpp"

namespace tiletune::stand_in {
namespace {

void report(const char* what) {
  std::fflush(stdout);
  fmt::print(stderr, "tiletune's stand-in for CUDA: {}\n", what);
}

CUresult error_for(const Fault& fault) {
  const std::string_view finding = fault.what();
  if (fault.status == Status::timeout) {
    return CUDA_ERROR_LAUNCH_TIMEOUT;
  }
  if (finding.starts_with("out-of-bounds")) {
    return CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  if (finding.starts_with("misaligned")) {
    return CUDA_ERROR_MISALIGNED_ADDRESS;
  }
  return finding.starts_with("failed assertion") ? CUDA_ERROR_ASSERT : CUDA_ERROR_LAUNCH_FAILED;
}

bool is_default(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/// Spoils the captures that `is_affected`, and refuses the call if there are any.
template <class Predicate>
void spoil_captures(Predicate is_affected, CUresult error) {
  bool is_any = false;
  for (CUstream_st& stream : context().streams) {
    if (stream.captured && is_affected(stream)) {
      stream.is_capture_spoilt = is_any = true;
    }
  }
  require(!is_any, error);
}

}  // namespace

std::deque<Context>& contexts() {
  // Never destroyed, as a program's own destructors may still call CUDA.
  static auto& all = *[] {
    auto* made = new std::deque<Context>;
    const char* listed = std::getenv("TILETUNE_STAND_IN");
    for (const std::string_view name : split(listed != nullptr ? listed : "90", ',')) {
      int architecture = 0;
      const char* end = std::from_chars(name.begin(), name.end(), architecture).ptr;
      emulator::Card card = emulator::card_for(architecture);
      std::from_chars(std::min(end + 1, name.end()), name.end(), card.multiprocessors);
      made->emplace_back().machine.card = card;
      made->back().ordinal = static_cast<int>(made->size()) - 1;
    }
    return made;
  }();
  return all;
}

Context*& current_context() {
  static thread_local Context* current = nullptr;
  return current;
}

Context& context() {
  require(current_context() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  require(current_context()->fault == CUDA_SUCCESS, current_context()->fault);
  return *current_context();
}

std::recursive_mutex& mutex() {
  static std::recursive_mutex one_for_all;
  return one_for_all;
}

CUresult guarded(const std::function<void()>& body) {
  const std::scoped_lock lock(mutex());
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const Refused& refused) {
    return refused.error;
  } catch (const Fault& fault) {
    report(fault.what());
    return CUDA_ERROR_INVALID_PTX;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    report(error.what());
    return CUDA_ERROR_UNKNOWN;
  }
}

void issue(CUstream stream, Work work) {
  Context& own = context();
  if (is_default(stream)) {
    spoil_captures([&](const CUstream_st& other) { return other.is_blocking && stream != CU_STREAM_PER_THREAD; },
                   CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  } else {
    require(std::ranges::any_of(own.streams, [&](const CUstream_st& one) { return &one == stream; }),
            CUDA_ERROR_INVALID_HANDLE);
    if (stream->captured) {
      require(!stream->is_capture_spoilt, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
      stream->captured->push_back(std::move(work));
      return;
    }
  }
  try {
    work();
  } catch (const Fault& fault) {
    // The call that issued it succeeds, and all later ones fail.
    report(fault.what());
    own.fault = error_for(fault);
  }
}

void require_no_capture(std::optional<CUstream> stream) {
  spoil_captures(
      [&](const CUstream_st& other) {
        if (!stream) {
          return other.capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
        }
        return &other == *stream || (is_default(*stream) && other.is_blocking);
      },
      CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUmod_st& load_module(std::string_view cubin, std::string ptx) {
  Context& own = context();
  auto module = std::make_unique<emulator::Module>(std::move(ptx), cubin, own.machine.global);
  const int architecture = own.machine.card.architecture;
  const ptx::Module& syntax = module->syntax();
  require(syntax.is_specific ? syntax.target == architecture : syntax.target <= architecture,
          CUDA_ERROR_NO_BINARY_FOR_GPU);
  return own.modules.emplace_back(CUmod_st{.module = std::move(module)});
}

}  // namespace tiletune::stand_in
