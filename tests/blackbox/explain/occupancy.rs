//! Occupancy, against LLVM's AMDGPU back end and NVIDIA's own calculator.

use hipsweep_kernels::model::arch::nominal_device;
use hipsweep_kernels::model::resources::Resources;
use itertools::{Itertools, iproduct};

use crate::support::rocm::installed;
use crate::support::{Ran, Sandbox, read};

fn resident_blocks(arch: &str, registers: u32, scalars: Option<u32>, threads: u32, lds: u32) -> u32 {
    let built = Resources {
        registers: Some(registers),
        scalar_registers: scalars,
        shared_bytes: Some(0),
        ..Resources::default()
    };
    built.launched(&nominal_device(arch).unwrap(), None, [threads, 1, 1], lds).resident_blocks.unwrap()
}

#[test]
fn amds_is_what_llvm_reports() {
    let (Some(llvm), sandbox) = (installed("HIPSWEEP_TEST_LLVM"), Sandbox::new()) else { return };
    for arch in ["gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1102", "gfx1201"] {
        // A block of four waves has one on each SIMD, so LLVM's waves a SIMD are our blocks.
        let threads = 4 * nominal_device(arch).unwrap().warp_size;
        let kernels =
            iproduct!([20, 63, 64, 72, 96, 127, 128, 170, 255], [10, 90, 101], [0, 8192, 20480, 65536]).collect_vec();
        let source = kernels.iter().enumerate().map(|(index, (vector, scalar, lds))| {
            format!(
                "@lds{index} = addrspace(3) global [{lds} x i8] undef
                define amdgpu_kernel void @k{index}() \"amdgpu-flat-work-group-size\"=\"{threads},{threads}\" {{
                  call void asm sideeffect \"\", \"v,~{{v{vector}}},~{{s{scalar}}}\"(ptr addrspace(3) @lds{index})
                  ret void
                }}\n"
            )
        });
        sandbox.write("k.ll", source.collect::<String>());
        Ran::from(
            sandbox
                .command(llvm.join("llc"), &["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={arch}"), "k.ll"])
                .output()
                .unwrap(),
        )
        .exits(0);
        let listing = read(&sandbox, "k.s");
        let reports = listing.split("; Kernel info:").skip(1).collect_vec();
        assert_eq!(reports.len(), kernels.len());
        for (report, kernel) in reports.into_iter().zip(&kernels) {
            let figure =
                |name: &str| report.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
            let ours = resident_blocks(
                arch,
                figure("; NumVgprs:"),
                Some(figure("NumSgprs:")),
                threads,
                figure("; LDSByteSize:"),
            );
            assert_eq!(ours, figure("; Occupancy:"), "{arch} {kernel:?}");
        }
    }
}

const CALCULATOR: &str = r#"#include <cstdio>
#include <cuda_occupancy.h>
int main() {
  int major, minor, warps, kib, registers, threads, shared;
  while (scanf("%d %d %d %d %d %d %d", &major, &minor, &warps, &kib, &registers, &threads, &shared) == 7) {
    cudaOccDeviceProp device;
    device.computeMajor = major, device.computeMinor = minor, device.warpSize = 32, device.numSms = 1;
    device.maxThreadsPerBlock = 1024, device.maxThreadsPerMultiprocessor = 32 * warps;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.sharedMemPerBlock = 48 << 10, device.sharedMemPerMultiprocessor = kib << 10;
    device.sharedMemPerBlockOptin = (kib - 1) << 10, device.reservedSharedMemPerBlock = 1024;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024, kernel.numRegs = registers, kernel.numBlockBarriers = 1;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN, kernel.maxDynamicSharedSizeBytes = shared;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared)) return 1;
    printf("%d\n", result.activeBlocksPerMultiprocessor);
  }
}"#;

#[test]
fn nvidias_is_what_its_calculator_gives() {
    let (Some(toolkit), sandbox) = (installed("HIPSWEEP_TEST_NVCC"), Sandbox::new()) else { return };
    let devices = [(8, 0, 64, 164), (8, 6, 48, 100), (8, 9, 48, 100), (9, 0, 64, 228)];
    let kernels =
        iproduct!(devices, [16, 32, 33, 65, 100, 168, 255], [32, 96, 200, 256, 1024], [0, 100, 9000, 33000, 99000])
            .collect_vec();
    let line = |((major, minor, warps, kib), registers, threads, shared): &((u32, u32, u32, u32), u32, u32, u32)| {
        format!("{major} {minor} {warps} {kib} {registers} {threads} {shared}\n")
    };
    sandbox.write("kernels", kernels.iter().map(line).collect::<String>());
    sandbox.write("main.cpp", CALCULATOR);
    let script = "c++ -I\"$0/include\" main.cpp -o main && ./main < kernels";
    let theirs =
        Ran::from(sandbox.command("sh", &["-c", script, toolkit.to_str().unwrap()]).output().unwrap()).exits(0).stdout;
    for (kernel @ ((major, minor, ..), registers, threads, shared), blocks) in
        kernels.into_iter().zip_eq(theirs.lines())
    {
        assert_eq!(
            resident_blocks(&format!("sm_{major}{minor}"), registers, None, threads, shared).to_string(),
            blocks,
            "{kernel:?}"
        );
    }
}
