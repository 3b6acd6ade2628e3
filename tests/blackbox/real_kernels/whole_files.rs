//! Files with host code, built by hipcc, and ready code objects. They are dispatched on the HSA stand-in.

use std::sync::OnceLock;

use serde_json::json;

use super::manifest::{Manifest, N, OUT, X, copy_kernel, kernel, only};
use super::toolchains::{Toolchain, debian_hip};
use crate::support::{Ran, Sandbox, assert_ends, read_in_repo, repo, rocm};

const TRANSPOSE_16: &str = "_Z9transposeILi16EEvPfPKfii";

fn example(name: &str) -> String {
    read_in_repo(&format!("examples/whole_file/{name}"))
}

/// The example's program, built as `ready.toml` says.
fn code_object() -> Option<&'static [u8]> {
    static BUILT: OnceLock<Vec<u8>> = OnceLock::new();
    let hipcc = debian_hip()?.join("bin/hipcc");
    Some(BUILT.get_or_init(|| {
        let sandbox = Sandbox::new();
        sandbox.write("transpose.hip", example("transpose.hip"));
        let args = ["--genco", "--offload-arch=gfx90a", "transpose.hip", "-o", "transpose.hsaco"];
        Ran::from(sandbox.command(hipcc, &args).output().unwrap()).exits(0);
        std::fs::read(sandbox.path("transpose.hsaco")).unwrap()
    }))
}

fn ready(code: &[u8], entry: &str) -> Manifest {
    let manifest = Manifest::copying().file("transpose.hsaco", code).set("source", "'transpose.hsaco'");
    manifest.set("entry", &format!("'{entry}'")).args(&[OUT, X, N, "{ name = 'columns', type = 'i32', value = 1 }"])
}

fn gfx90a() -> Option<Sandbox> {
    // That ROCm has no hipcc, so Debian's is taken from the path.
    debian_hip()?;
    Some(rocm::with_stand_in()?.with("STANDIN_ISA", "gfx90a:sramecc+:xnack-"))
}

/// The stand-in's kernels do nothing, so a reference would end the case before the kernel was launched.
fn without_reference(manifest: &str) -> String {
    example(manifest).split_once("[reference]").unwrap().0.into()
}

fn sweep_on_stand_in(sandbox: &Sandbox) -> Ran {
    sandbox.sweep_on("hip", &["kernel.toml", "--device", "0", "--samples", "2", "--cache", "warm", "--limit", "1"])
}

#[track_caller]
fn assert_transposes(sandbox: &Sandbox) {
    let case = only(sweep_on_stand_in(sandbox).exits(0).cases());
    assert!(case["status"] == "pass" && case["checked"] == false, "{case}");
    let dispatch = &rocm::dispatches(sandbox, TRANSPOSE_16)[0];
    assert_eq!([&dispatch["grid"], &dispatch["block"]], [&json!([272, 112, 1]), &json!([16, 16, 1])]);
    assert_eq!(dispatch["lds"], 16 * 17 * 4);
    assert_eq!(&dispatch["args"].as_str().unwrap()[32..48], "6400000004010000", "100 and 260 follow two pointers");
}

#[test]
fn hipcc_builds_the_example_with_an_instance_that_main_never_uses() {
    let Some(hipcc) = Toolchain::hipcc() else { return };
    let cases = hipcc.build_as("json", &[&repo("examples/whole_file/kernel.toml")]).exits(0).cases();
    let shared_bytes: Vec<_> = cases.iter().map(|case| case["shared_bytes"].clone()).collect();
    assert_eq!(shared_bytes, [16 * 17 * 4, 32 * 33 * 4]);
}

#[test]
fn hipcc_finds_plain_namespaced_private_and_extern_c_entries() {
    let Some(hipcc) = Toolchain::hipcc() else { return };
    let [plain, inner, private, c] =
        ["plain", "inner", "hidden", "c"].map(|name| kernel(name, "out[i] = SCALE * x[i];"));
    let source = format!("#include <string>\n{plain}namespace a {{ {inner} }}\nstatic {private}extern \"C\" {c}");
    let launches = ["plain", "a::inner", "hidden", "c"].map(|name| format!("{{ entry='{name}', grid=1, block=64 }}"));
    let manifest = Manifest::of(&source).set("compiler", "'hipcc'").set("params", "{ SCALE = 2 }");
    let manifest = manifest.without(&["entry", "grid", "block"]).set("launch", &format!("[{}]", launches.join(", ")));
    assert_eq!(only(hipcc.build(&manifest).exits(0).cases())["status"], "built");
}

#[test]
fn hipcc_names_a_misspelt_entry() {
    let Some(hipcc) = Toolchain::hipcc() else { return };
    let case = hipcc.failure(&Manifest::copying().set("compiler", "'hipcc'").set("entry", "'cpoy'"));
    assert_ends(&case, "compile_error", &["cannot use `cpoy` as an entry"]);
}

#[test]
fn hiprtc_suggests_hipcc_for_a_whole_file_but_not_for_a_typo() {
    let Some(hiprtc) = Toolchain::hiprtc() else { return };
    let only_host_calls = format!("{}void wait() {{ hipDeviceSynchronize(); }}\n", copy_kernel());
    for source in [example("transpose.hip"), format!("#include <vector>\n{}", copy_kernel()), only_host_calls] {
        assert_ends(&hiprtc.failure(&Manifest::of(&source)), "compile_error", &["compiler = \"hipcc\""]);
    }
    let typo = hiprtc.failure(&Manifest::with_body("out[i] = misspelt;"));
    assert!(!typo["reason"].as_str().unwrap().contains("hipcc"), "{typo}");
}

#[test]
fn a_whole_file_is_loaded_and_dispatched() {
    let Some(sandbox) = gfx90a() else { return };
    sandbox.write("transpose.hip", example("transpose.hip"));
    sandbox.write("kernel.toml", without_reference("kernel.toml"));
    assert_transposes(&sandbox);
}

#[test]
fn a_ready_code_object_is_loaded_and_dispatched() {
    let Some((sandbox, code)) = gfx90a().zip(code_object()) else { return };
    sandbox.write("transpose.hsaco", code);
    sandbox.write("kernel.toml", without_reference("ready.toml"));
    assert_transposes(&sandbox);
}

#[test]
fn a_ready_code_object_serves_as_its_own_reference() {
    let Some((sandbox, code)) = gfx90a().zip(code_object()) else { return };
    sandbox.write("transpose.hsaco", code);
    sandbox.write("kernel.toml", example("ready.toml"));
    let case = only(sweep_on_stand_in(&sandbox).exits(1).cases());
    assert_ends(&case, "failed", &["the check did not run"]);
    assert_eq!(rocm::dispatches(&sandbox, "_Z19transpose_referencePfPKfii").len(), 1);
}

#[test]
fn arguments_that_a_code_object_contradicts_are_never_dispatched() {
    let Some((sandbox, code)) = gfx90a().zip(code_object()) else { return };
    let wide = "{ name = 'columns', type = 'i64', value = 1 }";
    for (args, phrase) in [
        (&[OUT, X, N][..], "takes 4 arguments, and the manifest gives 3"),
        (&[OUT, X, N, wide], "argument 4 of `transpose<16>` is 4 bytes, and the manifest's `columns` is 8"),
    ] {
        ready(code, "transpose<16>").args(args).without(&["reference"]).save(&sandbox, ".");
        assert_ends(&only(sweep_on_stand_in(&sandbox).exits(1).cases()), "failed", &[phrase]);
    }
    assert!(rocm::dispatches(&sandbox, TRANSPOSE_16).is_empty());
    ready(code, "transpose<16>").without(&["reference"]).save(&sandbox, ".");
    sweep_on_stand_in(&sandbox).exits(0);
    assert!(!rocm::dispatches(&sandbox, TRANSPOSE_16).is_empty(), "the right arguments are dispatched");
}

#[test]
fn build_finds_an_argument_mismatch_with_no_gpu() {
    let Some(hiprtc) = Toolchain::hiprtc() else { return };
    let case = hiprtc.failure(&Manifest::copying().args(&[OUT, X]));
    assert_ends(&case, "failed", &["takes 3 arguments, and the manifest gives 2"]);
}

#[test]
fn a_ready_entry_is_found_by_its_symbol_and_a_near_miss_is_corrected() {
    let Some((hiprtc, code)) = Toolchain::hiprtc().zip(code_object()) else { return };
    let for_gfx90a = Toolchain { arch: "gfx90a", ..hiprtc };
    for_gfx90a.build(&ready(code, TRANSPOSE_16)).exits(0);
    let case = for_gfx90a.failure(&ready(code, "transpose<32>"));
    assert_ends(&case, "compile_error", &["transpose.hsaco", "did you mean `transpose<16>`"]);
}

#[test]
fn a_code_object_that_is_foreign_or_damaged_is_explained() {
    let Some((hiprtc, code)) = Toolchain::hiprtc().zip(code_object()) else { return };
    for (code, phrase) in [
        (code, "is for gfx90a, not gfx942"),
        (&code[..code.len() / 2], "cut short"),
        (b"version https://git-lfs", "not a code object"),
        (b"", "not a code object"),
    ] {
        assert_ends(&hiprtc.failure(&ready(code, "transpose<16>")), "compile_error", &["transpose.hsaco", phrase]);
    }
}

#[test]
fn other_runtimes_skip_a_ready_code_object_with_the_reason() {
    let sandbox = Sandbox::new();
    ready(b"never read", "copy").save(&sandbox, ".");
    for (arch, runtime) in [("cpu", "not cpu"), ("sm_90", "not cuda")] {
        let case = only(sandbox.run(&["plan", "kernel.toml", "--arch", arch, "--format", "json"]).cases());
        assert_ends(&case, "skipped", &[".hsaco", "needs the hip runtime", runtime]);
    }
}

#[test]
fn flags_on_a_ready_code_object_are_refused_since_they_would_do_nothing() {
    ready(b"never read", "copy").set("flags", "['-O2']").is_refused(&["`flags` does not apply to a ready code object"]);
}
