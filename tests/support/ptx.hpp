#pragma once

#include <gmock/gmock.h>

#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/module.hpp"

namespace tiletune {

/// Runs hand-written PTX on the emulator itself, with no compiler.
///
/// A body is that of a kernel which has these ready: the registers p0 to p7, h0 to h7, r0 to r31 and d0 to d7, of 1,
/// 16, 32 and 64 bits; `tid` and `block`; `words`, the address of 1,024 words of global memory that start as zeros;
/// `fresh`, of as many that nothing has written; and `tile`, 16 KiB of shared memory.
class Ptx : public testing::Test {
 protected:
  static constexpr size_t word_count = 1024;

  Ptx();

  /// Returns the finding, or "" if there is none. `declarations` come before the kernel.
  std::string run(const std::string& body, const emulator::LaunchConfig& config = {},
                  const std::string& declarations = "");
  std::string run(const std::string& body, int threads, int blocks = 1) {
    return run(body, {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}});
  }

  /// What one thread has in r0, h0 or d0 at the end of the body, whichever that names.
  uint64_t value(const std::string& body);

  emulator::Machine machine{.card = emulator::card_for(90)};
  uint32_t* words = nullptr;
  Status status = Status::passed;

 private:
  std::array<Memory, 2> buffers_;
  std::list<emulator::Module> modules_;
};

}  // namespace tiletune
