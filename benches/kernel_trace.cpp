// CUDA loads this into any process that has it in CUDA_INJECTION64_PATH. It appends a line for each kernel that runs,
// with its start and end in nanoseconds and its name, to the file in KERNEL_TRACE.
#include <cupti.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

FILE* trace;

void CUPTIAPI lend(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 20;
  *buffer = static_cast<uint8_t*>(aligned_alloc(8, *size));
  *most_records = 0;
}

void CUPTIAPI take_back(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t filled) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    fprintf(trace, "%lu %lu %s\n", kernel->start, kernel->end, kernel->name);
  }
  fflush(trace);
  free(buffer);
}

}  // namespace

extern "C" int InitializeInjection() {
  trace = fopen(getenv("KERNEL_TRACE"), "a");
  if (!trace || cuptiActivityRegisterCallbacks(lend, take_back) != CUPTI_SUCCESS) return 0;
  // A worker is killed when its sweep ends, so records cannot wait for an exit.
  std::thread([] {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) cuptiActivityFlushAll(0);
  }).detach();
  return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
}
