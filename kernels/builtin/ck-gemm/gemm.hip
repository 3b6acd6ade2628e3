// One instance of Composable Kernel's GEMM. A and B both lie along K, and C is row-major.
#include <ck/ck.hpp>
#include <ck/tensor_operation/gpu/device/impl/device_gemm_xdl_cshuffle_v3.hpp>
#include <ck/tensor_operation/gpu/element/element_wise_operation.hpp>

namespace device = ck::tensor_operation::device;
using ck::Sequence;
using ByRows = ck::tensor_layout::gemm::RowMajor;
using ByColumns = ck::tensor_layout::gemm::ColumnMajor;
using Unchanged = ck::tensor_operation::element_wise::PassThrough;

constexpr int threads = 64 * WAVES_M * WAVES_N;
// A tile is loaded as vectors of K by lines by elements, with neighbouring threads along K.
using Loaders = Sequence<TILE_K / K_VECTOR, threads / (TILE_K / K_VECTOR), 1>;
using LoadOrder = Sequence<1, 0, 2>;
// C passes through LDS one MFMA a wave at a time, and four threads store each of its rows.
using Storers = Sequence<1, 16 * WAVES_M, 1, 4 * WAVES_N>;

// clang-format off
using Instance = device::DeviceGemm_Xdl_CShuffleV3<
    ByRows, ByColumns, ByRows, ELEMENT, ELEMENT, ELEMENT, float, ELEMENT, Unchanged, Unchanged, Unchanged,
    device::GemmSpecialization::PADDING, threads, TILE_M, TILE_N, TILE_K, K_VECTOR, K_VECTOR,
    XDL_SIZE, XDL_SIZE, TILE_M / (WAVES_M * XDL_SIZE), TILE_N / (WAVES_N * XDL_SIZE),
    Loaders, LoadOrder, LoadOrder, 2, K_VECTOR, K_VECTOR, false,
    Loaders, LoadOrder, LoadOrder, 2, K_VECTOR, K_VECTOR, false,
    1, 1, Storers, XDL_SIZE / 4,
    ck::BlockGemmPipelineScheduler::SCHEDULER, ck::BlockGemmPipelineVersion::PIPELINE>;
// clang-format on

bool ck_gemm(const ELEMENT* a, const ELEMENT* b, ELEMENT* c, int m, int n, int k, int split_k, hipStream_t stream) {
  const auto problem =
      Instance::MakeArgument(a, b, c, m, n, k, /*StrideA=*/k, /*StrideB=*/k, /*StrideC=*/n, split_k, {}, {}, {});
  if (!Instance::IsSupportedArgument(problem)) return false;
  Instance::MakeInvoker().Run(problem, StreamConfig{stream});
  return true;
}
