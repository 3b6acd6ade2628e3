//! The logs of hipBLASLt and rocBLAS as shape lists.

use std::io::Write;
use std::process::Stdio;

use super::{own_cases, plan, shapes};
use crate::support::{Ran, Sandbox, words};

/// PyTorch's linear layer of 512 inputs and 256 outputs, on 64 tokens.
const LINEAR: &str = "hipblaslt-bench --api_method c -m 256 -n 64 -k 512 --lda 512 --ldb 512 --ldc 256 --ldd 256  \
    --stride_a 0 --stride_b 0 --stride_c 0 --stride_d 0  --alpha 1.000000 --beta 0.000000 --transA T --transB N \
    --batch_count 1 --scaleA 0 --scaleB 0  --a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r \
    --scale_type f32_r --bias_type f32_r   --compute_type f32_r --algo_method index --solution_index -1 \
    --activation_type none\n";
const BATCHED: &str = "./rocblas-bench -f gemm_strided_batched -r s --transposeA N --transposeB T -m 8 -n 4 -k 2 \
    --alpha 1 --lda 8 --stride_a 16 --ldb 4 --stride_b 8 --beta 0 --ldc 8 --stride_c 32 --batch_count 3\n";
const PROFILE: &str = "- { rocblas_function: \"rocblas_hgemm\", atomics_mode: atomics_allowed, transA: 'N', \
    transB: N, M: 32, N: 16, K: 8, alpha: 1.0, lda: 32, ldb: 8, beta: 0.0, ldc: 32, call_count: 136 }\n";
const SHAPES: [&str; 3] = ["64 256 512 1 bf16 bf16 rcr", "4 8 2 3 fp32 fp32 crr", "16 32 8 1 fp16 fp16 rrr"];

fn weights(ran: Ran) -> Vec<u64> {
    own_cases(ran).iter().map(|case| case["tags"]["weight"].as_u64().unwrap()).collect()
}

#[test]
fn calls_become_row_major_shapes_and_their_repeats_weights() {
    let retuned = LINEAR.replace("-1", "42");
    let log = format!(
        "Loading, see hipblaslt-bench --help\n{LINEAR}[rank 0] {LINEAR}{BATCHED} 40%|##  |\r{retuned}{PROFILE}{PROFILE}"
    );
    let utf16 = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_latin1 = [&b"caf\xe9\0\n"[..], log.as_bytes()].concat();
    let continued = log.replace(" --alpha", " \\\n  --alpha").replace('\n', "\r\n");
    for saved in [
        log.clone().into(),
        log.trim_end().into(),
        log.replace('\n', "\r").into(),
        continued.into(),
        utf16,
        with_latin1,
    ] {
        assert_eq!(shapes(plan("gemm", &saved, &[]).says(&["column-major"])), SHAPES);
        assert_eq!(weights(plan("gemm", &saved, &[])), [3, 1, 272]);
    }
    let tunable_op = shapes(plan("gemm", "GemmTunableOp_BFloat16_TN,tn_256_64_512\n", &["--set", "out_dtype=bf16"]));
    assert_eq!(tunable_op, SHAPES[..1]);
}

#[test]
fn a_call_that_asks_for_more_than_the_kernel_does_is_skipped_with_the_reason() {
    for (call, old, new, reason) in [
        (LINEAR, "--beta 0.0", "--beta 1.0", "beta is 1"),
        (LINEAR, "--scaleA 0", "--bias_vector --scaleA 0", "bias is true"),
        (LINEAR, "--scaleA 0", "--scaleA 2", "scaleAB is true"),
        (LINEAR, "--scaleA 0", "--gradient", "blas_options is gradient"),
        (LINEAR, "_type none", "_type gelu", "activation is gelu"),
        (LINEAR, "--lda 512", "--lda 520", "ldb is 520"),
        (LINEAR, "--a_type bf16_r", "--a_type f8_r", "dtype_b is f8"),
        (LINEAR, "--compute_type f32_r", "--compute_type xf32_r", "compute_type is xf32"),
        (BATCHED, "--stride_b 8", "--stride_b 0", "unpacked_batches"),
        (PROFILE, "hgemm", "cgemm", "dtype is f32_c"),
    ] {
        let found = shapes(plan("gemm", call.replace(old, new), &[]));
        assert!(found.len() == 1 && found[0].contains(reason), "{found:?}");
    }
}

#[test]
fn calls_that_are_left_out_are_counted() {
    let cut = |call: &str, at: &str| call[..call.find(at).unwrap()].to_owned();
    let other = "./rocblas-bench -f gemv -r s -m 8 -n 4\n";
    let log =
        [other, &cut(LINEAR, "12 --lda"), BATCHED, "# ", LINEAR, &cut(PROFILE, "6 }"), "\n", &cut(BATCHED, " --batch")];
    let ran = plan("gemm", log.concat(), &[]).says(&[
        "size of 0: 1, from line 1",
        "comments: 1, from line 3",
        "or a type: 15, from line 2",
    ]);
    assert_eq!(shapes(ran), SHAPES[1..2]);
    plan("gemm", other, &[]).exits(2).says(&["list.csv:1", "no whole GEMM"]);
}

#[test]
fn a_table_that_mentions_a_call_is_still_a_table_and_a_bench_tools_own_is_not() {
    assert_eq!(shapes(plan("gemm", format!("M,N,K,note\n1,2,3,{BATCHED}"), &[])), ["1 2 3 1 fp16 same rcr"]);
    assert_eq!(shapes(plan("gemm", format!("{BATCHED}transA,transB,M,N,K,us\nN,T,8,4,2,1.5\n"), &[])), SHAPES[1..2]);
}

#[test]
fn a_log_past_the_limit_of_other_lists_streams_from_a_pipe() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.coordinator(&words("plan gemm --limit 1 --shapes /dev/stdin --format json"));
    let mut planner = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let noise = "x".repeat(1 << 20);
    planner.stdin.take().unwrap().write_all([&noise, LINEAR, LINEAR].concat().repeat(17).as_bytes()).unwrap();
    assert_eq!(weights(planner.wait_with_output().unwrap().into()), [34]);
}
