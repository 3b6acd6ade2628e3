// The C functions through which the agent launches a kernel.
#pragma once

namespace hipsweep_detail {

static void (*launched_kernel)();
static void* const* launched_arguments;

template <class T>
static T read_argument(void* const*& next) {
  struct Bytes {
    unsigned char all[sizeof(T)];
  } copy;
  __builtin_memcpy(&copy, *next++, sizeof copy);
  return __builtin_bit_cast(T, copy);
}

// The loop is in a constructor, because only braces evaluate their arguments in order.
template <class... Parameters>
struct ThreadLoop {
  explicit ThreadLoop(Parameters... arguments) {
    const auto kernel = reinterpret_cast<void (*)(Parameters...)>(launched_kernel);
    do {
      start_thread();
      kernel(arguments...);
    } while (can_start_thread());
  }

  static void run() {
    [[maybe_unused]] void* const* next = launched_arguments;
    ThreadLoop{read_argument<Parameters>(next)...};
    end_thread_loop();
  }
};

static inline const char* run_grid(const unsigned* grid, const unsigned* threads, void (*thread_loop)()) {
  const double size = double(threads[0]) * threads[1] * threads[2];
  if (size < 1 || size > max_threads) return "a block must have 1 to 1024 threads";
  if (block.error) block = {};  // The previous launch was abandoned with threads waiting.
  gridDim = {grid[0], grid[1], grid[2]};
  blockDim = {threads[0], threads[1], threads[2]};
  block.size = size;
  block.thread_loop = thread_loop;
  const SharedMemoryDirt dirt;
  const auto nth = [grid](int axis, unsigned step) {
    return hipsweep_audit.is_reversed ? grid[axis] - 1 - step : step;
  };
  for (unsigned z = 0; z < grid[2]; ++z) {
    for (unsigned y = 0; y < grid[1]; ++y) {
      for (unsigned x = 0; x < grid[0]; ++x) {
        blockIdx = {nth(0, x), nth(1, y), nth(2, z)};
        dirt.spread();
        run_block();
        if (block.error) return block.error;
        if (dirt.is_overrun()) return "it wrote past the end of its dynamic shared memory";
      }
    }
  }
  return nullptr;
}

template <class... Parameters>
static const char* hipsweep_launch(void (*kernel)(Parameters...), const unsigned* grid, const unsigned* threads,
                                   void** arguments) {
  launched_kernel = reinterpret_cast<void (*)()>(kernel);
  launched_arguments = arguments;
  return run_grid(grid, threads, ThreadLoop<Parameters...>::run);
}

template <class... Parameters>
static unsigned hipsweep_parameters(void (*)(Parameters...), unsigned* sizes, unsigned capacity) {
  const unsigned all[] = {sizeof(Parameters)..., 0}, count = sizeof...(Parameters);
  for (unsigned i = 0; i != count && i != capacity; ++i) sizes[i] = all[i];
  return count;
}

template <class T>
constexpr bool is_writable = !is_same<T, const T>;

}  // namespace hipsweep_detail

#define HIPSWEEP_EXPORT extern "C" __attribute__((__visibility__("default")))

// Exports the kernel named by the remaining arguments as entry INDEX:
// - hipsweep_launch_INDEX runs the grid and returns null, or a static message. Each of `args` points at an argument's
//   bytes, which need no alignment.
// - hipsweep_parameters_INDEX returns the number of parameters, and writes the sizes of as many as fit.
#define HIPSWEEP_ENTRY(INDEX, ...)                                                                       \
  HIPSWEEP_EXPORT const char* hipsweep_launch_##INDEX(const unsigned* __grid, const unsigned* __threads, \
                                                      void** __args) {                                   \
    return ::hipsweep_detail::hipsweep_launch(&__VA_ARGS__, __grid, __threads, __args);                  \
  }                                                                                                      \
  HIPSWEEP_EXPORT unsigned hipsweep_parameters_##INDEX(unsigned* __sizes, unsigned __capacity) {         \
    return ::hipsweep_detail::hipsweep_parameters(&__VA_ARGS__, __sizes, __capacity);                    \
  }

// Exports a variable's address and size, so that the agent can fill it.
#define HIPSWEEP_VARIABLE(INDEX, ...)                                                                              \
  HIPSWEEP_EXPORT void* hipsweep_variable_##INDEX(size_t* __bytes) {                                               \
    static_assert(::hipsweep_detail::is_writable<decltype(__VA_ARGS__)>, "a const variable cannot be given data"); \
    *__bytes = sizeof(__VA_ARGS__);                                                                                \
    return &__VA_ARGS__;                                                                                           \
  }
