#pragma once

// All the instruction wrappers. Users include this as <tiletune/arch.cuh>.
#include "kernels/arch/async_copy.cuh"
#include "kernels/arch/cube.cuh"
#include "kernels/arch/mbarrier.cuh"
#include "kernels/arch/memory.cuh"
#include "kernels/arch/mma.cuh"
#include "kernels/arch/numbers.cuh"
#include "kernels/arch/tma.cuh"
#include "kernels/arch/wgmma.cuh"
