#pragma once

#include <deque>

#include "tuner/emulator/kernel.hpp"
#include "tuner/emulator/sanitizer/ordering.hpp"
#include "tuner/result.hpp"

namespace tiletune::emulator {

class Grid;
struct Block;

/// The read that a marked value comes from.
struct Origin {
  Site site = 0;
  ThreadId thread;
  const Region* region = nullptr;  ///< Null for a value from a lane that took no part in a shuffle, or from a call.
  size_t offset = 0;
};

/// The registers and local memory of one function at one depth of calls, for all lanes.
struct Frame {
  struct alignas(64) Line {
    std::array<std::byte, Slot::narrow_bytes> bytes;
  };
  struct Return {
    Frame* frame = nullptr;
    uint32_t pc = 0;
  };

  const Function* function = nullptr;
  int depth = 0;
  uint32_t number = 0;
  std::vector<Line> registers;
  std::vector<Line> marks;               ///< Laid out like the registers, with a bit set for each that is undefined.
  std::vector<Line> no_marks;            ///< Like the constants.
  std::vector<Origin> origins;           ///< By a slot's number, as is the next.
  std::vector<uint32_t> product_groups;  ///< The group of the wgmma that wrote a register, or 0.
  std::vector<std::byte> local;
  std::vector<std::byte> local_written;
  PerLane<Return> returns;

  [[nodiscard]] uint64_t local_address() const { return uint64_t{number + 1} << frame_shift; }
};

enum class Wait : uint8_t { nothing, convergence, lanes, barrier, mbarrier, cluster, warpgroup, registers };

/// What lanes hand to each other, or receive from a barrier.
struct Exchange {
  PerLane<uint64_t> offered;
  PerLane<uint32_t> argument;
  PerLane<uint64_t> received;
  LaneMask predicates = 0;
  PerLane<uint64_t> offered_marks;
  PerLane<uint64_t> received_marks;
  Origin origin;
};

/// Some lanes of a warp that wait for the others of a mask.
struct Meeting {
  /// Does the instruction's work, once all have come.
  using Complete = void (*)(Warp& warp, LaneMask present);

  Complete complete;
  LaneMask mask;
  LaneMask present;
};

/// The lanes of a warp that have come to a named barrier.
struct BarrierArrival {
  LaneMask present = 0;
  LaneMask waiting = 0;
  int votes = 0;
  int expected = 0;
};

/// A call's arguments or results on their way between frames.
struct Transfer {
  std::vector<std::byte> bytes;
  std::vector<std::byte> marks;
};

/// 32 threads. Lanes that are at the same instruction run it together, and all others take turns.
class Warp {
 public:
  /// Lanes at one place.
  struct Group {
    Frame* frame = nullptr;
    uint32_t pc = 0;
    LaneMask lanes = 0;
    Wait wait = Wait::nothing;
    const void* awaited = nullptr;
    const Instruction* last = nullptr;
    bool has_yielded = false;
  };

  Warp(Grid& grid, Block& block, int index) : grid_(grid), block_(block), index_(index) {}

  void start(LaneMask lanes, const Snapshot& told);
  /// Returns how many steps it took, which is 0 if all its lanes wait.
  int64_t run(int64_t most_steps);

  [[nodiscard]] Grid& grid() const { return grid_; }
  [[nodiscard]] Block& block() const { return block_; }
  [[nodiscard]] int index() const { return index_; }  ///< In its block.
  [[nodiscard]] LaneMask live() const { return live_; }
  [[nodiscard]] ThreadId thread(int lane) const { return order.knowledge(lane).thread; }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  // For the instruction that is running, or that ran last.
  [[nodiscard]] LaneMask active() const { return active_; }
  [[nodiscard]] Frame& frame() const { return *current_.frame; }
  [[nodiscard]] const Instruction& instruction() const { return *current_.last; }

  /// `Word` is uint32_t, or uint64_t for a wide slot.
  template <class Word>
  [[nodiscard]] Word* lanes(const Slot& slot) const {
    return reinterpret_cast<Word*>(banks_[slot.bank] + slot.offset);
  }
  [[nodiscard]] uint64_t get(const Slot& slot, int lane) const {
    return (slot.is_wide ? lanes<uint64_t>(slot)[lane] : lanes<uint32_t>(slot)[lane]) & ptx::low_bits(slot.bits);
  }
  void set(const Slot& slot, int lane, uint64_t value) const {
    if (slot.is_wide) {
      lanes<uint64_t>(slot)[lane] = value;
    } else {
      lanes<uint32_t>(slot)[lane] = static_cast<uint32_t>(value);
    }
  }

  // Control.
  /// Sends some of the running lanes elsewhere.
  void jump(LaneMask lanes, Frame& frame, uint32_t pc);
  Frame& frame_for_call(const Function& function);
  Frame* frame_numbered(uint64_t number) { return number < frames_.size() ? &frames_[number] : nullptr; }
  [[nodiscard]] uint32_t next_pc() const { return current_.pc; }
  void exit(LaneMask lanes);
  /// Makes some of the running lanes wait, after this instruction.
  void park(LaneMask lanes, Wait wait, const void* awaited = nullptr);
  /// Makes all of them wait, and then run this instruction again.
  void retry(Wait wait);
  void wake(LaneMask lanes, Wait wait, const void* awaited = nullptr);
  /// Wakes all that wait in this way, and returns whether there were any.
  bool wake_all(Wait wait);
  /// Lets all other lanes and warps have a turn.
  void yield();
  /// For a strong read. Lanes that see the same again and again yield.
  void poll(uint64_t seen);

  // Marks, in sanitizer/marks.cpp.
  [[nodiscard]] bool has_marks() const { return has_marks_; }
  [[nodiscard]] uint64_t marks(const Slot& slot, int lane) const;
  /// Of the active lanes.
  [[nodiscard]] LaneMask marked_lanes(const Slot& slot) const;
  [[nodiscard]] const Origin& origin(const Slot& slot) const { return frame().origins[slot.number()]; }
  void mark(const Slot& slot, int lane, uint64_t bits, const Origin& origin);
  /// Ends the launch, as a marked value has reached `use`.
  [[noreturn]] void report_mark(const Origin& origin, std::string_view use) const;
  /// Whether a register still belongs to a wgmma.
  [[nodiscard]] bool is_in_flight(const Slot& slot) const;

  /// Ends the launch with "KIND: at FILE:LINE, thread T in warp W of block B DEED".
  [[noreturn]] void fail(Status status, std::string_view kind, int lane, std::string_view deed) const;

  WarpOrder order;
  Exchange exchange;
  std::vector<Meeting> meetings;
  std::array<BarrierArrival, 16> at_barrier;
  LaneMask at_cluster_barrier = 0;
  LaneMask carries = 0;
  PerLane<uint32_t> last_bulk_store{};  ///< Its clock.
  PerLane<Transfer> transfers;
  bool has_fenced_products = false;  ///< Since it last had no wgmma in flight.
  int registers = 0;                 ///< For each thread, as setmaxnreg has left them.

 private:
  Frame& add_frame(const Function& function, int depth);
  void add_group(const Group& group);
  bool select_group();
  void use_frame(Frame& frame);
  int64_t run_group(int64_t most_steps);
  [[nodiscard]] LaneMask guarded_lanes(const Instruction& instruction) const;
  bool converge(const Instruction& instruction);

  static void prepare_marks(Frame& frame);
  [[nodiscard]] std::span<const Slot> sources() const;
  [[nodiscard]] std::span<const Slot> results() const;
  void check_guard(const Instruction& instruction) const;
  void propagate_marks();
  /// `misguided` lanes have a mark on an operand that chooses among the others.
  void mark_results(const Origin& from, LaneMask misguided);
  void move_marks();
  [[nodiscard]] uint64_t combined_marks(int lane) const;
  void track_products();

  Grid& grid_;
  Block& block_;
  int index_;
  std::array<std::byte*, 4> banks_{};
  Group current_;
  LaneMask active_ = 0;
  LaneMask live_ = 0;
  bool is_interrupted_ = false;
  bool has_marks_ = false;
  uint32_t next_group_pc_ = 0;  ///< Where the running lanes would catch up with others.
  int divergent_turns_ = 0;
  std::vector<Group> groups_;  ///< All but the one that is running.
  std::deque<Frame> frames_;
  std::array<uint64_t, 4> polls_{};
};

}  // namespace tiletune::emulator
