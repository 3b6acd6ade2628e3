//! What a user reads when a source does not compile, from each runtime's compiler.

use serde_json::Value as Json;

use super::manifest::{Manifest, copy_kernel, kernel};
use super::toolchains::Toolchain;
use crate::support::{assert_ends, assert_has};

#[track_caller]
fn assert_blames(case: &Json, place: &str, phrases: &[&str]) {
    assert_ends(case, "compile_error", phrases);
    let reason = case["reason"].as_str().unwrap();
    assert!(reason.starts_with(place), "`{place}` does not lead:\n{reason}");
}

/// Three variants on two shapes all fail at `place`, and the table says so once.
#[track_caller]
fn assert_shown_once(toolchain: &Toolchain, manifest: Manifest, place: &str) {
    manifest.set("params", "{ TILE = [1, 2, 4] }").set("shapes", "{ N = [10, 20] }").save(&toolchain.sandbox, ".");
    let table = toolchain.build_as("table", &["kernel.toml"]).exits(1).stdout;
    assert_has(&table, &["compile_error (6 cases", place]);
    assert_eq!(table.lines().filter(|line| line.contains(place) && line.contains("error")).count(), 1, "{table}");
}

fn with_broken_header() -> Manifest {
    Manifest::of(&format!("#include \"math/square.h\"\n{}", copy_kernel()))
        .set("include", "['../common']")
        .file("../common/math/square.h", "#pragma once\n\n__device__ float square(float x) { return x * y; }\n")
}

#[test]
fn an_error_leads_with_the_users_file_and_line() {
    for toolchain in Toolchain::defaults() {
        let case = toolchain.failure(&Manifest::with_body("out[i] = misspelt;").set("params", "{ A = 1, B = 2 }"));
        assert_blames(&case, "copy.hip:4:", &["misspelt"]);
    }
}

#[test]
fn a_warning_does_not_hide_the_error_after_it() {
    let source = format!("#warning an error may follow\n{}", kernel("copy", "out[i] = misspelt;"));
    for toolchain in Toolchain::defaults() {
        assert_blames(&toolchain.failure(&Manifest::of(&source)), "copy.hip:5:", &["misspelt"]);
    }
}

#[test]
fn an_error_in_a_header_names_it_as_the_manifest_would() {
    for toolchain in Toolchain::defaults() {
        with_broken_header().save(&toolchain.sandbox, "kernel");
        let cases = toolchain.build_as("json", &["kernel/kernel.toml"]).exits(1).cases();
        assert_blames(&cases[0], "../common/math/square.h:3:", &["x * y"]);
    }
}

#[test]
fn hipcc_names_the_users_header_and_line_too() {
    let Some(hipcc) = Toolchain::hipcc() else { return };
    with_broken_header().set("compiler", "'hipcc'").save(&hipcc.sandbox, "kernel");
    let cases = hipcc.build_as("json", &["kernel/kernel.toml"]).exits(1).cases();
    assert_blames(&cases[0], "../common/math/square.h:3:", &["x * y"]);
}

#[test]
fn an_error_is_shown_once_however_many_variants_it_hits() {
    for toolchain in Toolchain::defaults() {
        assert_shown_once(&toolchain, Manifest::with_body("out[i] = TILE * misspelt;"), "copy.hip:4:");
    }
}

#[test]
fn an_error_is_shown_once_even_if_its_text_has_each_variants_values() {
    let source = format!("template <int Tile>\n{}", kernel("copy", "static_assert(Tile > 8, \"too small\");"));
    for toolchain in Toolchain::defaults() {
        assert_shown_once(&toolchain, Manifest::of(&source).set("entry", "'copy<{{ TILE }}>'"), "copy.hip:5:");
    }
}

#[test]
fn an_error_costs_only_the_variants_that_it_hits() {
    let manifest = Manifest::with_body("static_assert(TILE != 2, \"no\"); out[i] = x[i];");
    let cases = manifest.set("params", "{ TILE = [2, 4] }").sweep().exits(1).cases();
    assert_blames(&cases[0], "copy.hip:4:", &[]);
    assert_eq!(cases[1]["status"], "pass");
}

#[test]
fn misusing_a_built_in_function_names_the_line_of_the_call() {
    let manifest = Manifest::with_body("struct Pair { float a, b; } pair{}; atomicAdd(&pair, pair);");
    for toolchain in Toolchain::defaults() {
        assert_ends(&toolchain.failure(&manifest), "compile_error", &["copy.hip:4:"]);
    }
}

#[test]
fn a_param_named_like_a_template_parameter_is_explained_at_the_users_line() {
    let manifest = Manifest::of(&format!("template <int TILE>\n{}", copy_kernel()));
    let manifest = manifest.set("entry", "'copy<{{ TILE }}>'").set("params", "{ TILE = 8 }");
    for toolchain in Toolchain::defaults() {
        toolchain.build(&manifest.clone().set("defines", "{}")).exits(0);
        assert_blames(&toolchain.failure(&manifest), "copy.hip:1:", &["TILE", "`defines"]);
    }
}

#[test]
fn a_source_may_give_a_param_a_default_but_not_redefine_it() {
    let with = |lines: &str| Manifest::of(&format!("{lines}\n{}", copy_kernel())).set("params", "{ TILE = 8 }");
    for toolchain in Toolchain::defaults() {
        toolchain.build(&with("#ifndef TILE\n#define TILE 16\n#endif")).exits(0);
        assert_blames(&toolchain.failure(&with("#define TILE 16")), "copy.hip:", &["redefines the param TILE"]);
    }
}

#[test]
fn a_misspelt_entry_is_named() {
    for toolchain in Toolchain::defaults() {
        let case = toolchain.failure(&Manifest::copying().set("entry", "'cpoy'"));
        assert_blames(&case, "copy.hip:", &["cannot use `cpoy` as an entry"]);
    }
}

#[test]
fn an_overloaded_entry_is_named() {
    let manifest = Manifest::of(&format!("{}__global__ void copy(int*) {{}}\n", copy_kernel()));
    for toolchain in Toolchain::defaults() {
        assert_blames(&toolchain.failure(&manifest), "copy.hip:", &["cannot use `copy` as an entry"]);
    }
}

#[test]
fn a_missing_header_of_the_users_own_points_to_include_and_not_to_hipcc() {
    let manifest = Manifest::of(&format!("#include \"mine.h\"\n{}", copy_kernel()));
    for toolchain in Toolchain::defaults() {
        let case = toolchain.failure(&manifest);
        assert_blames(&case, "copy.hip:1:", &["mine.h", "`include`"]);
        assert!(!case["reason"].as_str().unwrap().contains("hipcc"), "{case}");
    }
}

#[test]
fn mending_a_header_rebuilds_the_kernel() {
    let manifest = Manifest::of(&format!("#include \"factor.h\"\n{}", kernel("copy", "out[i] = kFactor * x[i];")));
    let with = |header: &str| manifest.clone().file("factor.h", header);
    assert_blames(&with("constexpr float kFactor = ;").failure(), "factor.h:1:", &[]);
    assert_eq!(with("constexpr float kFactor = 2;").failure()["status"], "wrong");
    with("constexpr float kFactor = 1;").sweep().all_pass();
}
