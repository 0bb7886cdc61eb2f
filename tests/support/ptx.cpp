#include "tests/support/ptx.hpp"

#include <fmt/core.h>

namespace tiletune {

Ptx::Ptx() {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    buffers_[i] = map_private(4 * word_count);
    machine.global.add_buffer(i == 0 ? "words" : "fresh", {buffers_[i].get(), 4 * word_count}, i == 0);
  }
  words = reinterpret_cast<uint32_t*>(buffers_[0].get());
}

std::string Ptx::run(const std::string& body, const emulator::LaunchConfig& config, const std::string& declarations) {
  const std::string text = fmt::format(R"(.version 8.4
.target sm_{}
.address_size 64
{}
.entry test(.param .u64 first, .param .u64 second) {{
  .reg .pred p<8>; .reg .b16 h<8>; .reg .b32 r<32>, tid, block; .reg .b64 d<8>, words, fresh;
  .shared .align 1024 .b8 tile[16384];
  ld.param.u64 words, [first]; ld.param.u64 fresh, [second]; mov.u32 tid, %tid.x; mov.u32 block, %ctaid.x;
  {}
}})",
                                       machine.card.architecture, declarations, body);
  try {
    emulator::Kernel& kernel = *modules_.emplace_back(text, "", machine.global).kernel("test");
    const std::array addresses{buffers_[0].get(), buffers_[1].get()};
    kernel.set_arguments(std::array<const void*, 2>{addresses.data(), &addresses[1]}.data());
    emulator::LaunchConfig bounded = config;
    bounded.steps_per_block = 100'000'000;
    machine.launch(kernel, bounded);
    status = Status::passed;
    return "";
  } catch (const Fault& fault) {
    status = fault.status;
    return fault.what();
  }
}

uint64_t Ptx::value(const std::string& body) {
  const auto names = [&](const char* name) { return body.find(name) != std::string::npos; };
  const char* store = names("r0") ? "b32 [words], r0" : (names("h0") ? "b16 [words], h0" : "b64 [words], d0");
  words[0] = words[1] = 0;
  EXPECT_EQ(run(fmt::format("{} st.global.{};", body, store)), "") << body;
  return words[0] | (uint64_t{words[1]} << 32);
}

}  // namespace tiletune
