// NVIDIA's tensor cores, from sm_80. A 16 x 16 square is two m16n8k16 instructions side by side.
#pragma once

namespace mma {

// Four 8 x 8 matrices, of which a lane holds two elements each.
struct Quarters {
  unsigned pairs[4];
};

// Lanes 8q to 8q + 7 give the addresses of quarter q, which starts at `line` and `k`.
template <class View>
__device__ __forceinline__ Quarters read_quarters(const View& view, unsigned lane, unsigned line, unsigned k) {
  Quarters read;
#define HIPSWEEP_LDMATRIX(TRANSPOSE, ADDRESS)                                                       \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" TRANSPOSE ".shared.b16 {%0, %1, %2, %3}, [%4];"      \
               : "=r"(read.pairs[0]), "=r"(read.pairs[1]), "=r"(read.pairs[2]), "=r"(read.pairs[3]) \
               : "r"(unsigned(__cvta_generic_to_shared(ADDRESS))))
  if constexpr (View::is_k_contiguous) {
    HIPSWEEP_LDMATRIX("", view.at(line + lane % 8, k));
  } else {
    HIPSWEEP_LDMATRIX(".trans", view.at(line, k + lane % 8));
  }
#undef HIPSWEEP_LDMATRIX
  return read;
}

template <class T>
struct MmaSync;

#define HIPSWEEP_MMA_SYNC_OF(TYPE, NAME)                                                              \
  template <>                                                                                         \
  struct MmaSync<TYPE> {                                                                              \
    __device__ __forceinline__ static void issue(float* sums, const unsigned* a, const unsigned* b) { \
      asm("mma.sync.aligned.m16n8k16.row.col.f32." NAME "." NAME                                      \
          ".f32 "                                                                                     \
          "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                           \
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                \
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                        \
    }                                                                                                 \
  };
HIPSWEEP_MMA_SYNC_OF(__half, "f16")
HIPSWEEP_MMA_SYNC_OF(__hip_bfloat16, "bf16")
#undef HIPSWEEP_MMA_SYNC_OF

template <class T, unsigned WaveRows, unsigned WaveColumns, unsigned WaveDepth>
struct Atom<T, WaveRows, WaveColumns, WaveDepth, decltype(void(sizeof(MmaSync<T>)))> {
  static constexpr bool uses_matrix_cores = true;
  static constexpr unsigned size = 16, depth = WaveDepth, slices = depth / 16, parts = 2 * slices, run = 2,
                            sum_count = 8;
  static_assert(parts > 0, "the wave tile is shallower than the matrix instruction");

  struct Operand {
    Quarters of_slice[slices];
  };
  using Left = Operand;
  using Right = Operand;
  using Sums = float[sum_count];

  __device__ static unsigned row(unsigned lane, unsigned i) { return i / 2 % 2 * 8 + lane / 4; }
  __device__ static unsigned column(unsigned lane, unsigned i) { return i / 4 * 8 + lane % 4 * 2 + i % 2; }

  template <class View>
  __device__ __forceinline__ static Left read_left(const View& view, unsigned lane) {
    return read(view, lane, lane / 8 % 2 * 8, lane / 16 * 8);
  }

  // The quarters come in another order, so that each instruction's two registers are neighbours.
  template <class View>
  __device__ __forceinline__ static Right read_right(const View& view, unsigned lane) {
    return read(view, lane, lane / 16 * 8, lane / 8 % 2 * 8);
  }

  __device__ __forceinline__ static void multiply(Sums& sums, const Left& left, const Right& right, unsigned part) {
    const unsigned slice = part / 2, side = part % 2;
    MmaSync<T>::issue(sums + 4 * side, left.of_slice[slice].pairs, right.of_slice[slice].pairs + 2 * side);
  }

 private:
  template <class View>
  __device__ __forceinline__ static Operand read(const View& view, unsigned lane, unsigned line, unsigned k) {
    Operand operand;
#pragma unroll
    for (unsigned i = 0; i < slices; ++i) operand.of_slice[i] = read_quarters(view, lane, line, i * 16 + k);
    return operand;
  }
};

}  // namespace mma
