// Launches one version of the faulty softmax once, on zeroed memory, and exits 1 unless its outputs are all close.
#include <cmath>
#include <cstdlib>
#include <random>
#include <utility>
#include <vector>

#include "../tests/fixtures/faults/softmax.hip"

using Kernel = void (*)(float*, float*, float*, float*, int);

static float* on_device(const std::vector<float>& values) {
  float* memory = nullptr;
  cudaMalloc(&memory, values.size() * sizeof(float));
  cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  return memory;
}

static std::vector<float> outputs_of(Kernel kernel, int blocks, int threads, int steps) {
  std::vector<float> x(kCount), outputs(kCount + 1);
  std::mt19937 random;
  for (float& value : x) value = std::uniform_real_distribution<float>(-1, 1)(random);
  float *const out = on_device(std::vector<float>(kCount)), *const maxima = on_device({0});
  kernel<<<blocks, threads, kThreads * sizeof(float)>>>(out, maxima, on_device(x),
                                                        on_device(std::vector<float>(2 * kCount)), steps);
  cudaMemcpy(outputs.data(), out, kCount * sizeof(float), cudaMemcpyDeviceToHost);
  cudaMemcpy(&outputs.back(), maxima, sizeof(float), cudaMemcpyDeviceToHost);
  return outputs;
}

template <int... Faults>
static Kernel version(int fault, std::integer_sequence<int, Faults...>) {
  const Kernel versions[] = {softmax<Fault(Faults)>...};
  return versions[fault];
}

// The arguments are the number of the fault, and the steps.
int main(int, char** arguments) {
  const int steps = atoi(arguments[2]);
  const auto want = outputs_of(reference, 1, 1, steps);
  const Kernel kernel = version(atoi(arguments[1]), std::make_integer_sequence<int, clamps_its_inputs + 1>());
  const auto got = outputs_of(kernel, kRows, kThreads, steps);
  for (size_t i = 0; i < got.size(); ++i) {
    if (!(std::abs(got[i] - want[i]) <= 1e-6 + 1e-4 * std::abs(want[i]))) return 1;
  }
  return 0;
}
