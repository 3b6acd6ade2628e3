//! The real hiprtc, for each architecture that we support.

use super::runs_a_vendors_library;
use crate::support::Sandbox;
use crate::support::rocm::{with_rocm, with_rocm7};
use crate::support::{DOUBLING, Kernel, assert_ends, assert_has, language_manifests, statuses, words};

fn assert_everything_compiles_for(arch: &str) {
    let new_enough = (arch != "gfx90a").then(with_rocm7).flatten();
    // Each pair takes most of a minute, so only gfx942 is compiled with both releases.
    let known_to_rocm6 = (arch == "gfx942" || (arch != "gfx950" && new_enough.is_none())).then(with_rocm).flatten();
    known_to_rocm6.iter().chain(&new_enough).for_each(|sandbox| assert_everything_compiles(sandbox, arch));
}

fn assert_everything_compiles(sandbox: &Sandbox, arch: &str) {
    let manifests = language_manifests();
    let selections = [
        words("silu --only BLOCK=1024,VEC=8,* --limit 2"),
        words("quick --limit 2"),
        manifests.iter().map(String::as_str).collect(),
    ];
    for selection in selections {
        let ran = sandbox.run(&[vec!["build", "--arch", arch, "--format", "json"], selection].concat());
        for case in ran.exits(0).cases().iter().filter(|case| !runs_a_vendors_library(case)) {
            assert!(case["status"] == "built" && case["model"].as_str().unwrap().contains(arch), "{case}");
            // These two shuffle pairs and mix both vendors' fp8 formats, which only our own headers allow.
            let needs_our_headers = case["bench"] == "bfloat16" || case["bench"] == "containers";
            assert!(case["warnings"] == serde_json::json!([]) || needs_our_headers, "{case}");
            assert!(["registers", "scalar_registers"].iter().all(|field| case[field].as_u64() > Some(0)), "{case}");
            assert!(["shared_bytes", "scratch_bytes", "spills"].iter().all(|field| case[field].is_u64()), "{case}");
        }
    }
}

#[test]
fn the_built_in_kernels_and_the_language_compile_for_gfx90a() {
    assert_everything_compiles_for("gfx90a");
}

#[test]
fn the_built_in_kernels_and_the_language_compile_for_gfx942() {
    assert_everything_compiles_for("gfx942");
}

#[test]
fn the_built_in_kernels_and_the_language_compile_for_gfx950() {
    assert_everything_compiles_for("gfx950");
}

#[test]
fn the_built_in_kernels_and_the_language_compile_for_gfx1100() {
    assert_everything_compiles_for("gfx1100");
}

#[test]
fn the_built_in_kernels_and_the_language_compile_for_gfx1201() {
    assert_everything_compiles_for("gfx1201");
}

#[test]
fn an_architecture_that_aborts_hiprtc_costs_only_compile_errors() {
    let Some(sandbox) = with_rocm() else { return };
    let cases = sandbox.run(&words("build silu --shape 8x8 --limit 3 --arch gfx950 --format json")).exits(1).cases();
    assert_eq!(statuses(&cases), ["compile_error"; 3]);
    assert_ends(&cases[2], "compile_error", &["the compiler died", "gfx950"]);
}

#[test]
fn a_build_shows_the_lds_and_the_scratch_that_the_kernel_uses() {
    let Some(sandbox) = with_rocm() else { return };
    let body = "__shared__ float tile[300];
  float own[500];
  EACH own[i] = tile[i] = x[i];
  __syncthreads();
  *out = own[mode] + tile[mode];";
    Kernel { body, ..DOUBLING }.write(&sandbox);
    let case = &sandbox.run(&words("build k.toml --arch gfx942 --format json")).exits(0).cases()[0];
    assert!(case["shared_bytes"] == 1200 && case["scratch_bytes"].as_u64() >= Some(2000), "{case}");
    assert_has(&sandbox.run(&words("build k.toml --arch gfx942")).stdout, &["registers", "LDS", "1200", "spills"]);
}

#[test]
fn one_architectures_build_does_not_stand_in_for_anothers() {
    let Some(sandbox) = with_rocm() else { return };
    Kernel { preamble: "#ifdef __gfx1100__\n#error not for RDNA\n#endif", ..DOUBLING }.write(&sandbox);
    sandbox.run(&words("build k.toml --arch gfx942")).exits(0);
    let cases = sandbox.run(&words("build k.toml --arch gfx1100 --format json")).exits(1).cases();
    assert_ends(&cases[0], "compile_error", &["k.hip:2", "not for RDNA"]);
}

#[test]
fn an_architecture_that_only_the_compiler_knows_is_built_with_a_notice() {
    let Some(sandbox) = with_rocm7() else { return };
    DOUBLING.write(&sandbox);
    sandbox.run(&words("build k.toml --arch gfx1012")).exits(0).says(&["does not know gfx1012", "gfx1100"]);
    sandbox.run(&words("build k.toml --arch mi300")).exits(2).says(&["unknown architecture"]);
    sandbox.run(&words("build k.toml --arch gfx9999")).exits(2).says(&["gfx9999"]);
    for arch in words("gfx1031 gfx1036 gfx1103 gfx1150 gfx1153 gfx1250") {
        let built = sandbox.run(&["build", "k.toml", "--arch", arch]).exits(0);
        assert!(!built.stderr.contains("does not know"), "{}", built.stderr);
    }
}
