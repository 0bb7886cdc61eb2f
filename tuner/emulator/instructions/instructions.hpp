#pragma once

#include <unordered_map>

#include "tuner/emulator/decoder.hpp"

// Each file here has one family of instructions, as the PTX manual describes them.
namespace tiletune::emulator {

/// By the opcode without its modifiers.
using InstructionSet = std::unordered_map<std::string_view, void (*)(Decoder&)>;

void add_integer_arithmetic(InstructionSet& set);
void add_bit_operations(InstructionSet& set);
void add_video_instructions(InstructionSet& set);
void add_float_arithmetic(InstructionSet& set);
void add_comparisons(InstructionSet& set);
void add_conversions(InstructionSet& set);
void add_control_flow(InstructionSet& set);
void add_loads_and_stores(InstructionSet& set);
void add_atomics(InstructionSet& set);
void add_warp_collectives(InstructionSet& set);
void add_barriers(InstructionSet& set);
void add_mbarriers(InstructionSet& set);
void add_copies(InstructionSet& set);
void add_tensor_map_updates(InstructionSet& set);
void add_warp_products(InstructionSet& set);
void add_warpgroup_products(InstructionSet& set);

inline constexpr std::array instruction_families{add_integer_arithmetic,
                                                 add_bit_operations,
                                                 add_video_instructions,
                                                 add_float_arithmetic,
                                                 add_comparisons,
                                                 add_conversions,
                                                 add_control_flow,
                                                 add_loads_and_stores,
                                                 add_atomics,
                                                 add_warp_collectives,
                                                 add_barriers,
                                                 add_mbarriers,
                                                 add_copies,
                                                 add_tensor_map_updates,
                                                 add_warp_products,
                                                 add_warpgroup_products};

/// Gives a device function its arguments.
void decode_prologue(Decoder& decoder);

// Forms that share an opcode with another family's.
void decode_float_arithmetic(Decoder& decoder, const Type& type);
void decode_warp_barrier(Decoder& decoder);
void decode_bulk_copy(Decoder& decoder, bool reduces);
/// st.async and red.async.
void decode_asynchronous_store(Decoder& decoder, bool reduces);

// Some lanes exit, and will never come to another meeting or barrier.
void finish_copies(Warp& warp, LaneMask lanes);
void conclude_meetings(Warp& warp);
void leave_barriers(Warp& warp);

}  // namespace tiletune::emulator
