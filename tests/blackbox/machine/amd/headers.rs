//! AMD's own headers where they are installed, and what the `cpu` runtime says of ROCm 7's rules.

use itertools::Itertools;
use serde_json::json;

use crate::support::rocm::{instructions, with_rocm7};
use crate::support::{DOUBLING, Kernel, Sandbox, assert_ends, assert_has, csv_rows, read, words};

const HEADERS: [&str; 4] = ["hip_bf16.h", "hip_fp8.h", "hip_fp16.h", "hip_cooperative_groups.h"];

#[test]
fn amds_headers_work_together_in_any_order_beside_params_of_any_name() {
    let Some(sandbox) = with_rocm7() else { return };
    let body = "static_assert(__is_same(decltype(__hip_bfloat16_raw::x), unsigned short));
        const float2 pair = __hip_bfloat162(__float2bfloat16(x[0]), __float2bfloat16(x[1]));
        *out = float(__hip_fp8_e4m3_fnuz(pair.x)) + __half2float(__float2half(pair.y));
        cooperative_groups::this_thread_block().sync();";
    for first in 0..HEADERS.len() {
        let includes = HEADERS.iter().cycle().skip(first).take(HEADERS.len());
        let preamble = &includes.map(|name| format!("#include <hip/{name}>\n")).join("");
        Kernel { preamble, body, ..DOUBLING }.write(&sandbox);
        sandbox.write("k.toml", format!("flags = ['-DT=1', '-Dval=2', '-Da=3']\n{}", read(&sandbox, "k.toml")));
        let case = &sandbox.run(&words("build k.toml --arch gfx942 --format json")).exits(0).cases()[0];
        assert_eq!(case["warnings"], json!([]), "{preamble}");
    }
}

#[test]
fn a_source_that_needs_our_own_headers_still_builds_with_a_warning() {
    let Some(sandbox) = with_rocm7() else { return };
    let body = "*out = __hip_bfloat16::hipsweep_from_bits(mode);";
    Kernel { preamble: "#include <hip/hip_bf16.h>", body, ..DOUBLING }.write(&sandbox);
    let case = &sandbox.run(&words("build k.toml --arch gfx942 --format json")).exits(0).cases()[0];
    assert_has(case["warnings"][0].as_str().unwrap(), &["hipsweep's own headers", "k.hip:", "hipsweep_from_bits"]);
}

#[test]
fn without_amds_headers_rounding_to_bf16_has_no_branch() {
    let Some(sandbox) = with_rocm7() else { return };
    let libraries = crate::support::rocm::rocm7().unwrap().join("usr/lib");
    std::fs::create_dir(sandbox.path("bare")).unwrap();
    std::os::unix::fs::symlink(libraries, sandbox.path("bare/lib")).unwrap();
    let body = "*out = __bfloat16_as_ushort(__hip_bfloat16::hipsweep_from_bits(mode) + __float2bfloat16(*x));";
    Kernel { preamble: "#include <hip/hip_bf16.h>", body, ..DOUBLING }.write(&sandbox);
    let code = instructions(&sandbox.with("ROCM_PATH", "bare"), "k.toml --arch gfx942");
    assert!(!code.iter().any(|name| name.contains("saveexec") || name.contains("cbranch")), "{code:?}");
}

#[test]
fn what_rocm7_refuses_passes_on_the_cpu_with_a_warning() {
    let narrow_mask = "EACH out[i] = 2 * __shfl_xor_sync(0xffffffff, x[i], 0);";
    let constant = "constexpr int lanes = warpSize; EACH out[i] = x[i] * lanes / 32;";
    let array = "float own[warpSize]; EACH out[i] = own[mode] = 2 * x[i];";
    let both = &format!("{constant}\n__syncwarp(0xffffffff);");
    let fine = "EACH out[i] = __shfl_xor_sync(~0ull, x[i], 0) * warpSize / 32; __syncwarp();";
    let [mask, size] = ["32-bit mask", "`warpSize` is not a constant"];
    let rocm7 = with_rocm7();
    for (body, wanted) in
        [(narrow_mask, &[mask][..]), (constant, &[size]), (array, &[size]), (both, &[mask, size]), (fine, &[])]
    {
        let sandbox = Sandbox::new();
        Kernel { body, ..DOUBLING }.write(&sandbox);
        let warnings = sandbox.sweep(&["k.toml"]).all_pass()[0]["warnings"].as_array().unwrap().clone();
        assert_eq!(warnings.len(), wanted.len(), "{body}: {warnings:?}");
        warnings
            .iter()
            .zip(wanted)
            .for_each(|(warning, rule)| assert_has(warning.as_str().unwrap(), &["k.hip:", rule]));
        assert_has(&sandbox.run(&["report"]).exits(0).stdout, wanted);
        assert_has(&csv_rows(&sandbox.run(&words("report --format csv")).stdout)[0]["warnings"], wanted);

        let Some(rocm7) = &rocm7 else { continue };
        Kernel { body, ..DOUBLING }.write(rocm7);
        let case = &rocm7.run(&words("build k.toml --arch gfx942 --format json")).cases()[0];
        assert_ends(case, if wanted.is_empty() { "built" } else { "compile_error" }, &[]);
    }
}
