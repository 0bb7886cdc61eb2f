#pragma once

#include "kernels/strategy.hpp"
#include "tuner/session.hpp"

namespace tiletune {

/// An H100 for sm_90 and an A100 for sm_80, as strategies and NVRTC see them.
DeviceInfo absent_gpu(int architecture);

bool has_nvrtc();

const Strategy& built_in(const std::string& name);

/// Validates a selection on one problem, in a worker.
Standing check_on(const std::string& device, const std::string& line, const Selection& selection);

}  // namespace tiletune
