//! Flags, defines, templated entries and tuple sizes.

use super::manifest::{Manifest, OUT, X, bytes_of, copy_kernel, kernel, only};
use super::toolchains::Toolchain;
use crate::support::{Sandbox, assert_ends};

/// A source that compiles only if the preprocessor finds `condition` true.
fn requiring(condition: &str) -> Manifest {
    Manifest::of(&format!("#if !({condition})\n#error the macros are wrong\n#endif\n{}", copy_kernel()))
}

fn builds_everywhere(manifest: &Manifest) {
    for toolchain in Toolchain::defaults() {
        toolchain.build(manifest).exits(0);
    }
}

#[test]
fn params_and_a_shapes_words_are_macros_but_its_numbers_are_not() {
    let condition = "TILE == 8 && PREFETCH == 1 && defined(pipeline_mem) && !defined(pipeline) \
                     && defined(dtype_f16) && defined(dtype_fp16) && !defined(N)";
    let manifest = requiring(condition).set("params", "{ TILE = 8, PREFETCH = true, pipeline = 'mem' }");
    builds_everywhere(&manifest.set("shapes", "{ N = 100, dtype = 'f16' }"));
}

#[test]
fn a_defines_table_replaces_the_automatic_macros() {
    let manifest = requiring("AREA == 64 && SIZE == 100 && !defined(TILE)").set("params", "{ TILE = 8 }");
    builds_everywhere(&manifest.set("defines", "{ AREA = '{{ TILE * TILE }}', SIZE = '{{ N }}' }"));
}

#[test]
fn a_flag_may_define_a_macro_of_any_name() {
    builds_everywhere(&requiring("A == 1 && T == 2 && B == 1").set("flags", "['-DA=1', '-D T=2', '-DB']"));
}

#[test]
fn a_source_may_undefine_a_flags_macro() {
    Manifest::of(&format!("#undef NDEBUG\n{}", copy_kernel())).set("flags", "['-DNDEBUG']").sweep().all_pass();
}

#[test]
fn flags_for_clangs_back_end_stop_no_other_compiler() {
    let flags = "['-mllvm', '-enable-post-misched=0', '-fno-offload-uniform-block', '-munsafe-fp-atomics -O3']";
    builds_everywhere(&Manifest::copying().set("flags", flags));
}

#[test]
fn a_clean_source_builds_with_warnings_as_errors() {
    builds_everywhere(&Manifest::copying().set("flags", "['-Wall', '-Werror']"));
}

#[test]
fn fast_math_reaches_each_compiler() {
    let manifest = Manifest::with_body("out[i] = expf(x[i]) / (x[i] + 3.0f);").set("params", "{ FAST = [0, 1, 2] }");
    let manifest = manifest.set("flags", r#"["{{ '-ffast-math' if FAST == 1 else '' }}"]"#);
    for toolchain in Toolchain::defaults().filter(|toolchain| toolchain.arch != "cpu") {
        let cases = toolchain.build(&manifest).exits(0).cases();
        let twins: Vec<_> = cases.iter().map(|case| case["same_as"].as_str()).collect();
        assert_eq!(twins, [None, None, Some("FAST=0")], "{}", toolchain.arch);
    }
    requiring("defined(__FAST_MATH__)").set("flags", "['-ffast-math']").sweep().all_pass();
}

#[test]
fn a_flag_that_names_headers_is_refused_since_they_would_not_travel() {
    Manifest::copying().set("flags", "['-O2 -Iinclude']").is_refused(&["list their folders in `include`"]);
}

#[test]
fn each_variant_runs_its_own_instance_of_a_template() {
    let template = kernel("copy", "out[i] = x[i] * T(Factor);");
    let manifest = Manifest::of(&format!("namespace a::b {{\ntemplate <class T, int Factor>\n{template}}}"))
        .set("entry", "'a::b::copy<{{ TYPE }}, {{ FACTOR }}>'")
        .set("params", "{ TYPE = 'unsigned char', FACTOR = [1, 2, 257] }");
    let statuses: Vec<_> = manifest.sweep().exits(1).cases().iter().map(|case| case["status"].clone()).collect();
    assert_eq!(statuses, ["pass", "wrong", "pass"]);
}

#[test]
fn a_kernel_may_be_private_to_its_file() {
    builds_everywhere(&Manifest::of(&format!("namespace {{\nstatic {}}}", copy_kernel())));
}

#[test]
fn a_ballot_without_sync_counts_a_whole_wave() {
    let manifest =
        Manifest::with_body("out[i] = __popcll(__ballot(i % 4 == 0)) * 64 / warpSize + __shfl(i, 3) % 32 + i;");
    manifest.set("shapes", "{ N = 128 }").expecting(bytes_of((19..147u8).map(f32::from))).sweep().all_pass();
}

fn copying_a_tensor() -> Manifest {
    let n = "{ name = 'n', type = 'i32', value = 'product(dims[:-1]) * dims[-1]' }";
    let manifest = Manifest::copying().set("sizes", "['dims']").set("shapes", "{ dims = '2x5x10' }");
    manifest.set("let", "{ N = 'product(dims)' }").args(&[OUT, X, n])
}

#[test]
fn a_tuple_of_one_dimension_is_still_a_list() {
    let sandbox = Sandbox::new();
    copying_a_tensor().save(&sandbox, ".");
    assert_eq!(sandbox.sweep(&["kernel.toml", "--shape", "3x50", "--shape", "150"]).all_pass().len(), 2);
}

#[test]
fn a_param_in_hexadecimal_is_a_number_and_not_a_tuple() {
    let sandbox = Sandbox::new();
    Manifest::copying().set("params", "{ MASK = 1 }").save(&sandbox, ".");
    let planned = sandbox.run(&["plan", "kernel.toml", "--set", "MASK=0x10", "--format", "json"]);
    assert_eq!(only(planned.exits(0).cases())["params"]["MASK"], 16);
}

#[test]
fn a_shape_that_begins_with_zero_is_not_hexadecimal() {
    let sandbox = Sandbox::new();
    copying_a_tensor().save(&sandbox, ".");
    let planned = sandbox.run(&["plan", "kernel.toml", "--shape", "0x512", "--format", "json"]);
    assert_eq!(only(planned.cases())["shape"]["dims"], serde_json::json!([0, 512]));
}

#[test]
fn a_size_that_outgrows_its_argument_is_skipped_and_not_truncated() {
    let manifest = Manifest::copying().set("shapes", "{ N = 2147483648 }");
    assert_ends(&manifest.failure(), "skipped", &["`n` would be 2147483648", "i32"]);
}
