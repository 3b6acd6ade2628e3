// AMD's matrix builtins for the cpu runtime. The layouts are those that AMD's Matrix Instruction Calculator prints.
// Those of gfx950's deeper instructions are the ones in Composable Kernel's `xdlops_gemm.hpp`.
// They share nothing with the code that calls the builtins, so a mistake there gives a wrong answer here.
#pragma once

namespace mma {

template <class T, unsigned Count>
struct Vector {
  T values[Count];

  T& operator[](unsigned i) { return values[i]; }
  const T& operator[](unsigned i) const { return values[i]; }
};

// Not every host compiler has _Float16.
using HalfBits = unsigned short;
using BrainBits = short;

namespace emulation {

// In D = A * B + C, element i of a lane's operands is A[lane % size][k(lane, i)] and B[k(lane, i)][lane % size], and
// of its result D[row(lane, i)][lane % size].
template <int Depth>
struct Mfma16 {
  static constexpr int lanes = 64, size = 16, depth = Depth, inputs = Depth / 4;
  static int k(int lane, int i) { return inputs * (lane / 16) + i; }
  static int row(int lane, int i) { return 4 * (lane / 16) + i; }
};

template <int Depth>
struct Mfma32 {
  static constexpr int lanes = 64, size = 32, depth = Depth, inputs = Depth / 2;
  static int k(int lane, int i) { return inputs * (lane / 32) + i; }
  static int row(int lane, int i) { return 8 * (i / 4) + 4 * (lane / 32) + i % 4; }
};

struct Wmma11 {
  static constexpr int lanes = 32, size = 16, depth = 16, inputs = 16;
  static int k(int, int i) { return i; }
  static int row(int lane, int i) { return 2 * i + lane / 16; }
};

struct Wmma12 {
  static constexpr int lanes = 32, size = 16, depth = 16, inputs = 8;
  static int k(int lane, int i) { return 8 * (i / 4) + 4 * (lane / 16) + i % 4; }
  static int row(int lane, int i) { return 8 * (lane / 16) + i; }
};

inline float widen(float value) { return value; }
inline float widen(HalfBits bits) { return __half2float(__ushort_as_half(bits)); }
inline float widen(short bits) { return __bfloat162float(__short_as_bfloat16(bits)); }

template <class Layout, class Bits>
struct Instruction {
  static constexpr int size = Layout::size, depth = Layout::depth, outputs = size * size / Layout::lanes;
  using Operand = Vector<Bits, Layout::inputs>;
  using Sums = Vector<float, outputs>;

  struct Registers {
    Operand a, b;
    Sums sums;
  };

  static void execute(void* const* wave) {
    float a[size][depth], b[depth][size], product[size][size] = {};
    for (int lane = 0; lane < Layout::lanes; ++lane) {
      const Registers& held = *static_cast<Registers*>(wave[lane]);
      const bool is_copy = lane * Layout::inputs >= size * depth;
      for (int i = 0; i < Layout::inputs; ++i) {
        take(a[lane % size][Layout::k(lane, i)], widen(held.a[i]), is_copy);
        take(b[Layout::k(lane, i)][lane % size], widen(held.b[i]), is_copy);
      }
    }
    for (int row = 0; row < size; ++row) {
      for (int k = 0; k < depth; ++k) {
        for (int column = 0; column < size; ++column) product[row][column] += a[row][k] * b[k][column];
      }
    }
    for (int lane = 0; lane < Layout::lanes; ++lane) {
      Registers& held = *static_cast<Registers*>(wave[lane]);
      for (int i = 0; i < outputs; ++i) held.sums[i] += product[Layout::row(lane, i)][lane % size];
    }
  }

  // Where two lanes hold an element, the result is undefined unless they agree.
  static void take(float& element, float value, bool is_copy) {
    element = is_copy && element != value ? __builtin_nanf("") : value;
  }

  // One of the runtime's waves is two of RDNA's. A wave with lanes missing adds nothing, and so fails its check.
  static void combine(void* const* records, unsigned long long present) {
    constexpr int host_lanes = 64;
    constexpr unsigned long long whole = ~0ull >> (host_lanes - Layout::lanes);
    for (int first = 0; first < host_lanes; first += Layout::lanes) {
      if ((present >> first & whole) == whole) execute(records + first);
    }
  }

  static Sums issue(Operand a, Operand b, Sums sums, int = 0, int = 0, int = 0) {
    Registers mine{a, b, sums};
    hipsweep_wave_collective(&mine, combine, ~0ull);
    return mine.sums;
  }

  static Sums issue(Bits a, Bits b, Sums sums, int, int, int) { return issue(Operand{{a}}, Operand{{b}}, sums); }
};

}  // namespace emulation
}  // namespace mma

#define HIPSWEEP_EMULATED(LAYOUT, BITS) ::mma::emulation::Instruction<::mma::emulation::LAYOUT, BITS>::issue
#define __builtin_amdgcn_mfma_f32_16x16x4f32 HIPSWEEP_EMULATED(Mfma16<4>, float)
#define __builtin_amdgcn_mfma_f32_32x32x2f32 HIPSWEEP_EMULATED(Mfma32<2>, float)
#define __builtin_amdgcn_mfma_f32_16x16x16f16 HIPSWEEP_EMULATED(Mfma16<16>, ::mma::HalfBits)
#define __builtin_amdgcn_mfma_f32_32x32x8f16 HIPSWEEP_EMULATED(Mfma32<8>, ::mma::HalfBits)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k HIPSWEEP_EMULATED(Mfma16<16>, short)
#define __builtin_amdgcn_mfma_f32_32x32x8bf16_1k HIPSWEEP_EMULATED(Mfma32<8>, short)
#define __builtin_amdgcn_mfma_f32_16x16x32_f16 HIPSWEEP_EMULATED(Mfma16<32>, ::mma::HalfBits)
#define __builtin_amdgcn_mfma_f32_32x32x16_f16 HIPSWEEP_EMULATED(Mfma32<16>, ::mma::HalfBits)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf16 HIPSWEEP_EMULATED(Mfma16<32>, short)
#define __builtin_amdgcn_mfma_f32_32x32x16_bf16 HIPSWEEP_EMULATED(Mfma32<16>, short)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32 HIPSWEEP_EMULATED(Wmma11, ::mma::HalfBits)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32 HIPSWEEP_EMULATED(Wmma11, short)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12 HIPSWEEP_EMULATED(Wmma12, ::mma::HalfBits)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12 HIPSWEEP_EMULATED(Wmma12, short)
