// Comes first in a shared library of a whole file, and has the C functions through which the agent calls into it.
#pragma once

#if defined(HIPSWEEP_CUDA)
#include <cuda_runtime.h>
#define HIPSWEEP_API(NAME) cuda##NAME
#else
#if defined(HIPSWEEP_CPU)
#include <hipsweep/cpu/prelude.h>
#include <hipsweep/cpu/host_api.h>
#endif
#include <hip/hip_runtime.h>
#define HIPSWEEP_API(NAME) hip##NAME
#endif

#include <cstdio>
#include <exception>

namespace hipsweep_host {

using RuntimeStream = HIPSWEEP_API(Stream_t);
using RuntimeError = HIPSWEEP_API(Error_t);

// The agent's `RawCall` has the same layout.
struct Call {
  unsigned grid[3], block[3], shared_bytes;
  bool keeps_null_stream;
  bool uses_host_memory;
  void* const* args;
  RuntimeStream stream;
  char message[1024];
};

enum Verdict { kDone, kSkipped, kFailed };

static Call* current_call;

}  // namespace hipsweep_host

#include <hipsweep/host/arguments.h>
#if !defined(HIPSWEEP_CPU)
#include <hipsweep/host/interception.h>
#endif

namespace hipsweep_host {

inline Verdict say(Call* call, Verdict verdict, const char* start, const char* rest = "") {
  std::snprintf(call->message, sizeof call->message, "%s%s", start, rest);
  return verdict;
}

inline Verdict judge_error(Call* call, RuntimeError error, const char* start) {
  if (error == HIPSWEEP_API(Success)) return kDone;
  const bool declines = error == HIPSWEEP_API(ErrorNotSupported) || error == HIPSWEEP_API(ErrorLaunchOutOfResources);
  return say(call, declines ? kSkipped : kFailed, start, HIPSWEEP_API(GetErrorName)(error));
}

template <class Result>
Verdict judge(Call* call, const Result& result) {
  if constexpr (std::is_same_v<Result, bool>) {
    return result ? kDone : say(call, kSkipped, "returned false");
  } else if constexpr (std::is_same_v<Result, RuntimeError>) {
    return judge_error(call, result, "returned ");
  } else if constexpr (std::is_integral_v<Result> || std::is_enum_v<Result>) {
    const auto status = static_cast<long long>(result);
    if (status == 0) return kDone;
    std::snprintf(call->message, sizeof call->message, "returned the status %lld", status);
    return status == HIPSWEEP_API(ErrorNotSupported) ? kSkipped : kFailed;
  } else {
    return kDone;
  }
}

template <class Body>
Verdict guarded(Call* call, Body body) {
  int device = 0, device_after = 0;
  static_cast<void>(HIPSWEEP_API(GetDevice)(&device));
  // An earlier error is not this call's.
  static_cast<void>(HIPSWEEP_API(GetLastError)());
  current_call = call;
  Verdict verdict = kDone;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      verdict = judge(call, body());
    }
  } catch (const std::exception& thrown) {
    verdict = say(call, kFailed, "threw: ", thrown.what());
  } catch (const char* thrown) {
    verdict = say(call, kFailed, "threw: ", thrown);
  } catch (...) {
    verdict = say(call, kFailed, "threw something that is not a std::exception");
  }
  current_call = nullptr;
  if (verdict == kDone) verdict = judge_error(call, HIPSWEEP_API(GetLastError)(), "left the error ");
  static_cast<void>(HIPSWEEP_API(GetDevice)(&device_after));
  if (device_after == device) return verdict;
  static_cast<void>(HIPSWEEP_API(SetDevice)(device));
  return say(call, kFailed, "switched to another device");
}

template <class... Kinds, class Probe, class Plain>
int call_launcher(Call* call, Probe probe, Plain plain) {
  return guarded(call, [&] { return hipsweep_host::invoke<0, Kinds...>(probe, plain, call->args, call->stream); });
}

#if !defined(HIPSWEEP_CPU)
template <class... Parameters>
int call_kernel(Call* call, void (*kernel)(Parameters...)) {
  return guarded(call, [&] {
    const void* const function = reinterpret_cast<const void*>(kernel);
    static_cast<void>(HIPSWEEP_API(FuncSetAttribute)(function, HIPSWEEP_API(FuncAttributeMaxDynamicSharedMemorySize),
                                                     call->shared_bytes));
    const dim3 grid(call->grid[0], call->grid[1], call->grid[2]), block(call->block[0], call->block[1], call->block[2]);
    return HIPSWEEP_API(LaunchKernel)(function, grid, block, const_cast<void**>(call->args), call->shared_bytes,
                                      call->stream);
  });
}

template <class... Parameters>
unsigned parameter_sizes(void (*)(Parameters...), unsigned* sizes, unsigned capacity) {
  const unsigned all[] = {sizeof(Parameters)..., 0}, count = sizeof...(Parameters);
  for (unsigned i = 0; i != count && i != capacity; ++i) sizes[i] = all[i];
  return count;
}

inline void* address_of_variable(const void* variable) {
  void* address = nullptr;
  static_cast<void>(HIPSWEEP_API(GetSymbolAddress)(&address, variable));
  return address;
}
#endif

}  // namespace hipsweep_host

// The cpu runtime's own prelude has these three.
#if !defined(HIPSWEEP_CPU)
#define HIPSWEEP_EXPORT extern "C" __attribute__((__visibility__("default")))

#define HIPSWEEP_ENTRY(INDEX, ...)                                                               \
  HIPSWEEP_EXPORT int hipsweep_call_##INDEX(::hipsweep_host::Call* __call) {                     \
    return ::hipsweep_host::call_kernel(__call, &__VA_ARGS__);                                   \
  }                                                                                              \
  HIPSWEEP_EXPORT unsigned hipsweep_parameters_##INDEX(unsigned* __sizes, unsigned __capacity) { \
    return ::hipsweep_host::parameter_sizes(&__VA_ARGS__, __sizes, __capacity);                  \
  }

#define HIPSWEEP_VARIABLE(INDEX, ...)                                \
  HIPSWEEP_EXPORT void* hipsweep_variable_##INDEX(size_t* __bytes) { \
    *__bytes = sizeof(__VA_ARGS__);                                  \
    return ::hipsweep_host::address_of_variable(&__VA_ARGS__);       \
  }
#endif
