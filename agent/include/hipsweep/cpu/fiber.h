// Stacks, and the switch between them. swapcontext would make a system call each time.
#pragma once

// Saves the caller's registers on its stack and its stack pointer in *from, then resumes *to. They may be the same.
extern "C" __attribute__((visibility("hidden"))) void hipsweep_switch(void** from, void* const* to);

#if defined(__x86_64__)
// This ends in a jump, because a return would be predicted to go to the fiber that just left.
asm(R"(
  .pushsection .text
  .p2align 4
  .globl hipsweep_switch
  .hidden hipsweep_switch
  .type hipsweep_switch, @function
hipsweep_switch:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp
  pop %\name
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .p2align 4
  .globl hipsweep_switch
  .hidden hipsweep_switch
  .type hipsweep_switch, %function
hipsweep_switch:
  stp x29, x30, [sp, #-160]!
  stp x19, x20, [sp, #16]
  stp x21, x22, [sp, #32]
  stp x23, x24, [sp, #48]
  stp x25, x26, [sp, #64]
  stp x27, x28, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  ldr x2, [x1]
  mov sp, x2
  ldp x19, x20, [sp, #16]
  ldp x21, x22, [sp, #32]
  ldp x23, x24, [sp, #48]
  ldp x25, x26, [sp, #64]
  ldp x27, x28, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  ldp x29, x30, [sp], #160
  ret
  .popsection
)");
#else
#error "the cpu runtime needs x86-64 or aarch64"
#endif

namespace hipsweep_detail {

// What hipsweep_switch pops, for a fiber that has yet to run.
struct FirstFrame {
#if defined(__x86_64__)
  void* registers[6];
  void (*start)();
  void* no_caller;  // This field also leaves the stack aligned as a call would.
#else
  void* frame_pointer;
  void (*start)();
  void* registers[18];
#endif
};

constexpr unsigned max_threads = 1024;
constexpr size_t stack_bytes = 512 * 1024;
constexpr size_t guard_bytes = 64 * 1024;  // A whole number of pages at any page size.

// One reservation holds all the stacks. Each is opened when first needed, and the gaps between them stay as guards.
static char* stacks;
static unsigned open_stacks;
constexpr size_t reservation_bytes = max_threads * (guard_bytes + stack_bytes);

__attribute__((destructor)) static void unmap_stacks() {
  if (stacks) munmap(stacks, reservation_bytes);
}

// Returns a stack pointer that runs `start` when resumed, or null for lack of memory. Indices go up one at a time.
static inline void* new_fiber(unsigned index, void (*start)()) {
  if (!stacks) {
    void* const mapped =
        mmap(nullptr, reservation_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    stacks = static_cast<char*>(mapped);
  }
  char* const top = stacks + (index + 1) * (guard_bytes + stack_bytes);
  if (index == open_stacks) {
    if (mprotect(top - stack_bytes, stack_bytes, PROT_READ | PROT_WRITE) != 0) return nullptr;
    ++open_stacks;
  }
  // Stacks that all began at one offset in their pages would compete for a few cache sets.
  const size_t stagger = index * 5 % 64 * 64;
  FirstFrame* const frame = reinterpret_cast<FirstFrame*>(top - stagger) - 1;
  *frame = {};
  frame->start = start;
  return frame;
}

}  // namespace hipsweep_detail
