// Runs one block's threads on the calling host thread.
//
// A fiber runs threads in a plain loop until one has to wait; only then does another fiber take over the loop. Waves
// take turns: each runs until all its lanes have returned or reached the barrier, which opens after the last wave.
// Nothing is counted and nobody waits for a thread that will not come, so no kernel can deadlock here.
//
// The state is per library and not thread-local: a library must not be launched from two host threads at once.
#pragma once

#include <hipsweep/cpu/fiber.h>

// Reads and writes records[lane] for each lane in the mask. See hipsweep_wave_collective.
using hipsweep_combine = void (*)(void* const* records, unsigned long long lanes);

namespace hipsweep_detail {

using Lanes = unsigned long long;

struct Suspended {
  void* stack;
  uint3 index;
};

// Lanes of the running wave that wait at the same collective.
struct Meeting {
  hipsweep_combine combine;
  int line;
  Lanes present, needed;
};

struct Block {
  void (*thread_loop)();
  unsigned size, unstarted, next, running, fibers;
  uint3 last_started;
  Lanes ready;  // The running wave's lanes that can resume.
  unsigned meeting_count;
  int votes, last_votes;  // Votes at the coming barrier, and at the one just passed.
  const char* error;
  void *host_stack, *new_stack;
  Lanes at_barrier[max_threads / hipsweep_wave_lanes];
  Meeting meetings[hipsweep_wave_lanes];
  void* records[hipsweep_wave_lanes];
  Suspended threads[max_threads];
};
static Block block;

// Picks the next fiber when one runs out of threads. It is set by the first wait, so that a kernel which never waits
// does not compile the scheduler.
static void* const* (*after_thread_loop)();

// A wave finishes its collectives before the next one starts.
static inline bool can_start_thread() {
  return block.unstarted && (block.next % hipsweep_wave_lanes != 0 || (!block.ready && !block.meeting_count));
}

static inline void go_to_wave(unsigned wave) {
  block.next = wave * hipsweep_wave_lanes;
  block.last_started = {block.next % blockDim.x - 1, block.next / blockDim.x % blockDim.y,
                        block.next / blockDim.x / blockDim.y};
}

static inline void start_thread() {
  uint3 index = block.last_started;
  if (++index.x == blockDim.x) {
    index.x = 0;
    if (++index.y == blockDim.y) {
      index.y = 0;
      ++index.z;
    }
  }
  threadIdx = block.last_started = index;
  block.running = block.next++;
  const bool ends_wave = block.next % hipsweep_wave_lanes == 0 || block.next == block.size;
  if (--block.unstarted && ends_wave && hipsweep_audit.is_reversed) go_to_wave(block.running / hipsweep_wave_lanes - 1);
}

static inline void* const* start_fiber() {
  block.new_stack = new_fiber(block.fibers++, block.thread_loop);
  if (block.new_stack) return &block.new_stack;
  block.error = "no memory for the stacks of the block's threads";
  return &block.host_stack;
}

static inline void* const* resume_ready_lane() {
  block.running = block.running / hipsweep_wave_lanes * hipsweep_wave_lanes + __builtin_ctzll(block.ready);
  block.ready &= block.ready - 1;
  threadIdx = block.threads[block.running].index;
  return &block.threads[block.running].stack;
}

// After divergence, lanes wait at several collectives, and a GPU would run the one in the branch before the one that
// follows it. Control flow cannot be seen from here, so: first those that need no lane from another, then by line.
static inline Meeting& next_meeting() {
  Lanes waiting = 0;
  for (unsigned i = 0; i < block.meeting_count; ++i) waiting |= block.meetings[i].present;
  const auto rank = [waiting](const Meeting& meeting) {
    const bool expects_more = meeting.needed & waiting & ~meeting.present;
    return int64_t{expects_more} << 32 | meeting.line;
  };
  Meeting* next = block.meetings;
  for (unsigned i = 1; i < block.meeting_count; ++i) {
    if (rank(block.meetings[i]) < rank(*next)) next = &block.meetings[i];
  }
  return *next;
}

static inline void hold_meeting() {
  Meeting& meeting = next_meeting();
  meeting.combine(block.records, meeting.present);
  block.ready = meeting.present;
  meeting = block.meetings[--block.meeting_count];
}

// Moves on to the next wave with lanes at the barrier. Passing the last wave is what opens the barrier.
static inline bool wake_next_wave() {
  const unsigned waves = (block.size + hipsweep_wave_lanes - 1) / hipsweep_wave_lanes;
  unsigned wave = block.running / hipsweep_wave_lanes;
  for (unsigned tried = 0; tried < waves; ++tried) {
    wave += hipsweep_audit.is_reversed ? -1 : 1;
    if (wave >= waves) {
      wave = hipsweep_audit.is_reversed ? waves - 1 : 0;
      block.last_votes = block.votes;
      block.votes = 0;
    }
    if (block.at_barrier[wave]) {
      block.ready = block.at_barrier[wave];
      block.at_barrier[wave] = 0;
      block.running = wave * hipsweep_wave_lanes;
      return true;
    }
  }
  return false;
}

static inline void* const* next_fiber() {
  if (block.ready) return resume_ready_lane();
  if (can_start_thread()) return start_fiber();
  if (block.meeting_count) {
    hold_meeting();
  } else if (!wake_next_wave()) {
    return &block.host_stack;
  }
  return resume_ready_lane();
}

// Where the running thread's stack pointer belongs, and whom to switch to.
struct Handover {
  void** from;
  void* const* to;
};

static inline Handover suspend() {
  Suspended& self = block.threads[block.running];
  self.index = threadIdx;
  after_thread_loop = next_fiber;
  return {&self.stack, block.ready ? resume_ready_lane() : next_fiber()};
}

__attribute__((noinline, unused)) static Handover arrive_at_barrier() {
  block.at_barrier[block.running / hipsweep_wave_lanes] |= Lanes{1} << block.running % hipsweep_wave_lanes;
  return suspend();
}

__attribute__((noinline, unused)) static Handover arrive_at_meeting(void* record, hipsweep_combine combine, int line,
                                                                    Lanes needed) {
  Meeting *meeting = block.meetings, *const end = meeting + block.meeting_count;
  while (meeting != end && (meeting->combine != combine || meeting->line != line)) ++meeting;
  if (meeting == end) block.meetings[block.meeting_count++] = {combine, line, 0, 0};
  const unsigned lane = block.running % hipsweep_wave_lanes;
  meeting->present |= Lanes{1} << lane;
  meeting->needed |= needed;
  block.records[lane] = record;
  return suspend();
}

// This is inlined, so that a fiber resumes in the kernel itself and has no mispredicted returns to make.
__attribute__((always_inline)) static inline void hand_over(Handover handover) {
  hipsweep_switch(handover.from, handover.to);
}

[[noreturn]] static inline void end_thread_loop() {
  void* abandoned;
  hipsweep_switch(&abandoned, after_thread_loop ? after_thread_loop() : &block.host_stack);
  __builtin_unreachable();
}

static inline void run_block() {
  block.fibers = 0;
  block.unstarted = block.size;
  go_to_wave(hipsweep_audit.is_reversed ? (block.size - 1) / hipsweep_wave_lanes : 0);
  hipsweep_switch(&block.host_stack, start_fiber());
}

}  // namespace hipsweep_detail
