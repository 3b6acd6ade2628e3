// One instance of Composable Kernel's reduction with several outputs, over the rows of a packed matrix.
#include <ck/ck.hpp>
#include <ck/tensor_operation/gpu/device/impl/device_multiple_reduce_multiblock.hpp>
#include <ck/tensor_operation/gpu/element/element_wise_operation.hpp>

namespace each = ck::tensor_operation::element_wise;

// What is done to each element before it is added, and to each sum afterwards.
using Before = ck::Tuple<each::PassThrough, each::UnarySquare>;
using After = ck::Tuple<each::PassThrough, each::UnaryDivide>;

// clang-format off
using Instance = ck::tensor_operation::device::DeviceMultipleReduceMultiBlock<
    /*NumReduction=*/2, INPUT, float, ck::Tuple<float, float>, /*Rank=*/2, /*NumReduceDim=*/1,
    ck::reduce::Add, Before, After, ck::InMemoryDataOperationEnum::STORE, /*PropagateNan=*/false,
    THREADS_M * THREADS_K, THREADS_M, THREADS_K, SLICE_M, SLICE_K, /*InSrcVectorDim=*/1, K_VECTOR, ck::Sequence<1, 1>>;
// clang-format on

bool ck_reduce(const INPUT* in, float* sums, float* mean_squares, int rows, int length, hipStream_t stream) {
  Instance instance;
  const auto problem = instance.MakeArgumentPointer(
      /*inLengths=*/{rows, length}, /*inStrides=*/{length, 1}, /*outLengths=*/{rows}, /*outStrides=*/{{{1}, {1}}},
      /*reduceDims=*/{1}, /*alphas=*/{1, 1}, /*betas=*/{0, 0}, in, {sums, mean_squares},
      Before{each::PassThrough{}, each::UnarySquare{}}, After{each::PassThrough{}, each::UnaryDivide{length}});
  if (!instance.IsSupportedArgument(problem.get())) return false;
  instance.MakeInvokerPointer()->Run(problem.get(), StreamConfig{stream});
  return true;
}
