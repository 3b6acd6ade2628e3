// What an audit changes around a launch, and what it finds.
#pragma once

// A misaligned vector is to be reported, and x86's aligned moves would fault on it.
#if defined(__x86_64__) && !defined(__clang__)
asm(".macro movaps operands:vararg\n movups \\operands\n .endm\n"
    ".macro movapd operands:vararg\n movupd \\operands\n .endm\n"
    ".macro movdqa operands:vararg\n movdqu \\operands\n .endm");
#endif

namespace hipsweep_detail {

// The agent's `RawAudit` has the same layout.
struct Audit {
  unsigned char* shared;  // This is all of the library's thread-local storage.
  size_t shared_bytes;

  size_t dynamic_bytes;
  bool is_on, is_reversed;
  unsigned char dirt;
  unsigned misaligned_line;
  const char* misaligned_file;
};

// The start of what the compiler passes to the handler below.
struct SourcePlace {
  const char* file;
  unsigned line;
};

}  // namespace hipsweep_detail

extern "C" {
__attribute__((visibility("default"), used)) hipsweep_detail::Audit hipsweep_audit;

// If a kernel has dynamic shared memory, the linker makes the second an alias of the first. Otherwise it drops the
// array.
__attribute__((used)) inline unsigned char* hipsweep_find_dynamic_shared() { return hipsweep_dynamic_shared; }
__attribute__((weak, visibility("hidden"))) unsigned char* hipsweep_dynamic_start();

// -fsanitize=alignment calls this before a misaligned access.
__attribute__((used)) inline void __ubsan_handle_type_mismatch_v1(void* place, void*) {
  if (hipsweep_audit.misaligned_file) return;
  hipsweep_audit.misaligned_file = static_cast<hipsweep_detail::SourcePlace*>(place)->file;
  hipsweep_audit.misaligned_line = static_cast<hipsweep_detail::SourcePlace*>(place)->line;
}
}

namespace hipsweep_detail {

// Dirties shared memory before each block. A whole file's own thread-local variables lie among it, and are put back.
class SharedMemoryDirt {
 public:
  SharedMemoryDirt() {
    if (!hipsweep_audit.is_on || !hipsweep_audit.shared) return;
    kept_ = malloc(hipsweep_audit.shared_bytes);
    if (kept_) memcpy(kept_, hipsweep_audit.shared, hipsweep_audit.shared_bytes);
  }

  ~SharedMemoryDirt() {
    if (kept_) memcpy(hipsweep_audit.shared, kept_, hipsweep_audit.shared_bytes);
    free(kept_);
  }

  void spread() const {
    if (kept_) memset(hipsweep_audit.shared, hipsweep_audit.dirt, hipsweep_audit.shared_bytes);
  }

  bool is_overrun() const {
    if (!kept_ || !hipsweep_dynamic_start || hipsweep_audit.dynamic_bytes >= sizeof hipsweep_dynamic_shared)
      return false;
    const unsigned char* const beyond = hipsweep_dynamic_start() + hipsweep_audit.dynamic_bytes;
    const size_t rest = sizeof hipsweep_dynamic_shared - hipsweep_audit.dynamic_bytes - 1;
    return *beyond != hipsweep_audit.dirt || memcmp(beyond, beyond + 1, rest) != 0;
  }

 private:
  void* kept_ = nullptr;
};

}  // namespace hipsweep_detail
