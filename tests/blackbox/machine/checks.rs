//! Wrong answers that other tools have let through, and right ones that look wrong.

use crate::support::{DOUBLING, Kernel, assert_consistent, assert_ends, assert_has, statuses};

/// Asserts that mode 0 passes and that every other is wrong. Gives the cases.
#[track_caller]
fn only_the_first_passes(kernel: Kernel) -> Vec<serde_json::Value> {
    let cases = assert_consistent(&kernel.sweep(&[]).exits(1).json());
    assert_eq!(statuses(&cases), [vec!["pass"], vec!["wrong"; kernel.modes as usize - 1]].concat());
    assert_eq!(cases[0]["checked"], true);
    cases
}

#[test]
fn one_nan_or_infinity_is_wrong() {
    let body = "EACH out[i] = 2 * x[i]; if (mode) out[41] = __int_as_float(mode == 1 ? 0x7fc00000 : 0x7f800000);";
    let cases = only_the_first_passes(Kernel { body, modes: 3, ..DOUBLING });
    assert_ends(&cases[1], "wrong", &["1 of 100", "out[41] = NaN"]);
    assert_ends(&cases[2], "wrong", &["1 of 100", "out[41] = inf"]);
}

#[test]
fn zeros_are_wrong_however_small_or_large_the_answer_is() {
    let body = "EACH out[i] = mode ? 0 : x[i] * (n == 100 ? 1e-6f : n == 101 ? 1e-36f : 1e38f);";
    let cases = Kernel { body, modes: 2, shapes: "{ N = [100, 101, 102] }", ..DOUBLING }.sweep(&[]).cases();
    assert_eq!(statuses(&cases), ["pass", "wrong"].repeat(3));
}

#[test]
fn a_variant_that_does_nothing_cannot_hide_behind_the_one_before_it() {
    let kernel = Kernel { body: "if (mode != 1) EACH out[i] = 2 * x[i];", modes: 3, ..DOUBLING };
    for cache in ["warm", "cold"] {
        let cases = kernel.sweep(&["--cache", cache]).exits(1).cases();
        assert_eq!(statuses(&cases), ["pass", "wrong", "pass"]);
        assert_ends(&cases[1], "wrong", &["100 of them never written"]);
    }
}

#[test]
fn a_variant_that_overwrites_its_input_spoils_no_other_in_any_order() {
    let kernel = Kernel { body: "EACH out[i] = 2 * x[i]; if (mode == 1) x[9] = 0;", ..DOUBLING };
    for order in ["MODE=0,1,2", "MODE=1,2,0", "MODE=2,0,1"] {
        let cases = kernel.sweep(&["--set", order]).exits(1).cases();
        let (spoilers, others): (Vec<_>, Vec<_>) = cases.into_iter().partition(|case| case["variant"] == "MODE=1");
        assert_ends(&spoilers[0], "wrong", &["x[9] was overwritten", "inout"]);
        assert_eq!(statuses(&others), ["pass", "pass"], "{order}");
    }
}

#[test]
fn a_variant_that_goes_wrong_only_while_it_is_timed_is_caught() {
    let body = "const bool is_later = launches++ > 1;
  if (mode == 1 && is_later) return;
  EACH out[i] = 2 * x[i];
  if (mode == 2 && is_later) out[3] = 0;
  if (mode == 3 && is_later) out[n] = 0;";
    let cases = only_the_first_passes(Kernel { preamble: "__device__ int launches;", body, modes: 4, ..DOUBLING });
    cases[1..].iter().for_each(|case| assert_ends(case, "wrong", &["right on its first launch"]));
}

#[test]
fn a_mask_in_the_answer_does_not_widen_the_tolerance_of_the_rest() {
    // Mode 1 writes the masks and zeros elsewhere; 2 is off by one; 3 forgets one mask; 4 is 1% out.
    let body = "const float masks[] = {-1e9f, __int_as_float(0xff800000), -3.4e38f, -65504, -1e4f};
  EACH {
    const float value = mode == 1 ? 0 : mode == 2 ? x[(i + 1) % n] : mode == 4 ? 1.01f * x[i] : x[i];
    out[i] = i % 2 && !(mode == 3 && i == 7) ? masks[n - 100] : value;
  }";
    let kernel = Kernel { body, modes: 5, shapes: "{ N = [100, 101, 102, 103, 104] }", ..DOUBLING };
    assert_eq!(statuses(&kernel.sweep(&[]).cases()), ["pass", "wrong", "wrong", "wrong", "wrong"].repeat(5));
}

#[test]
fn a_modest_mask_does_not_hide_large_values_either() {
    let body = "const float masks[] = {-1e4f, -65504, -1000}, sizes[] = {50, 300, 1};
  EACH out[i] = i % 2 ? masks[n - 100] : mode ? 0 : sizes[n - 100] * x[i];";
    let as_loose_as_bf16 = format!("{}\ntolerance = 2e-2", DOUBLING.reference);
    let kernel = Kernel { body, modes: 2, shapes: "{ N = [100, 101, 102] }", reference: &as_loose_as_bf16, ..DOUBLING };
    assert_eq!(statuses(&kernel.sweep(&[]).cases()), ["pass", "wrong"].repeat(3));
}

#[test]
fn each_output_is_judged_on_its_own_scale() {
    let args = format!(r#"{}, {{ name = "small", type = "f32", role = "output", len = "N" }}"#, DOUBLING.args);
    let body = "EACH { out[i] = 1e6f * x[i]; small[i] = (mode ? 1.1e-3f : 1e-3f) * x[i]; }";
    let parameters = "float* out, float* x, float* small";
    let cases = only_the_first_passes(Kernel { parameters, args: &args, body, modes: 2, ..DOUBLING });
    assert_ends(&cases[1], "wrong", &["`small`"]);
    assert!(!cases[1]["reason"].as_str().unwrap().contains("`out`"));
}

#[test]
fn the_tolerance_is_a_share_of_the_wanted_value_plus_the_scale() {
    // Every wanted value is 2 or -2, so their rms is 2: the default allows 1e-5 * (2 + 2).
    let body = "EACH out[i] = i % 2 ? 2 : -2; out[5] += mode * 3e-5f;";
    let kernel = Kernel { body, modes: 4, ..DOUBLING };
    let cases = kernel.sweep(&[]).cases();
    assert_eq!(statuses(&cases), ["pass", "pass", "wrong", "wrong"]);
    assert_eq!(cases[0]["max_error"], 0.0);
    assert!((cases[1]["max_error"].as_f64().unwrap() / 7.5e-6 - 1.0).abs() < 0.01, "{}", cases[1]);

    for (setting, passes) in [("scale = 0.0", 1), ("scale = 5.0", 3), ("tolerance = 2e-5", 3)] {
        let args = DOUBLING.args.replace(r#""output""#, &format!(r#""output", {setting}"#));
        let cases = Kernel { args: &args, ..kernel }.sweep(&[]).cases();
        assert_eq!(statuses(&cases), [vec!["pass"; passes], vec!["wrong"; 4 - passes]].concat(), "{setting}");
    }
}

#[test]
fn a_store_on_either_side_of_any_buffer_is_wrong() {
    let body = "EACH out[i] = 2 * x[i];
  if (mode == 1) out[-1] = 0;
  if (mode == 2) out[n + 500] = 0;
  if (mode == 3) x[n] = 0;
  if (mode == 4) out[n] = x[n];";
    let cases = only_the_first_passes(Kernel { body, modes: 5, ..DOUBLING });
    for (case, place) in cases[1..].iter().zip(["out[-1]", "out[600]", "x[100]", "out[100]"]) {
        assert_ends(case, "wrong", &["out of bounds", place]);
    }
}

#[test]
fn a_nan_in_the_answer_passes_only_if_the_variant_writes_it() {
    // All ones is both a NaN and the likeliest poison.
    let body = "EACH if (i != 7) out[i] = x[i];
  if (mode == 0) out[7] = __int_as_float(n == 100 ? 0x7fc00000 : -1);
  if (mode == 2) out[7] = 1;
  if (mode == 3) out[7] = __int_as_float(0x7f800000);";
    let cases = Kernel { body, modes: 4, shapes: "{ N = [100, 101] }", ..DOUBLING }.sweep(&[]).cases();
    assert_eq!(statuses(&cases), ["pass", "wrong", "wrong", "wrong"].repeat(2));
}

#[test]
fn a_minus_one_in_an_integer_answer_passes_only_if_the_variant_writes_it() {
    only_the_first_passes(Kernel {
        parameters: "int* out",
        args: r#"{ name = "out", type = "i32", role = "output", len = "N" }"#,
        body: "EACH if (i % 3) out[i] = i; else if (!mode) out[i] = -1;",
        modes: 2,
        ..DOUBLING
    });
}

#[test]
fn an_in_place_buffer_is_restored_before_every_launch() {
    let kernel = Kernel {
        parameters: "float* x",
        args: r#"{ name = "x", type = "f32", role = "inout", len = "N", uniform = [1.0, 2.0] }"#,
        body: "EACH { if (x[i] >= 2) __builtin_trap(); if (mode != 1) x[i] *= 2; }",
        modes: 3,
        ..DOUBLING
    };
    for cache in ["warm", "cold"] {
        assert_eq!(statuses(&kernel.sweep(&["--cache", cache]).cases()), ["pass", "wrong", "pass"], "{cache}");
    }
}

#[test]
fn a_zeroed_buffer_is_zero_before_every_launch() {
    let kernel = Kernel {
        parameters: "float* sum, float* x",
        args: &DOUBLING.args.replace(r#""output", len = "N""#, r#""zeroed", len = 1"#),
        body: "if (*sum != 0) __builtin_trap(); EACH if (mode != 1 || i > 0) atomicAdd(sum, x[i]);",
        modes: 3,
        ..DOUBLING
    };
    for cache in ["warm", "cold"] {
        assert_eq!(statuses(&kernel.sweep(&["--cache", cache]).cases()), ["pass", "wrong", "pass"], "{cache}");
    }
}

#[test]
fn scratch_may_hold_anything_but_is_guarded_and_never_inherited() {
    let args = format!(r#"{}, {{ name = "work", type = "f32", role = "scratch", len = "N" }}"#, DOUBLING.args);
    // Mode 2 counts on what mode 1 left in the scratch.
    let body = "EACH {
    if (mode != 2) work[i] = mode ? x[i] : -x[i];
    out[i] = 2 * fabsf(work[i]);
  }
  if (mode == 3) work[n] = 0;";
    let kernel = Kernel { parameters: "float* out, float* x, float* work", args: &args, body, modes: 4, ..DOUBLING };
    let cases = kernel.sweep(&[]).cases();
    assert_eq!(statuses(&cases), ["pass", "pass", "wrong", "wrong"]);
    assert_ends(&cases[3], "wrong", &["work[100]"]);
}

#[test]
fn a_case_that_cannot_be_checked_says_so_in_every_view() {
    let all_zeros = Kernel { body: "EACH out[i] = 0;", ..DOUBLING };
    for (kernel, why) in [(all_zeros, "all zeros would pass"), (Kernel { reference: "", ..DOUBLING }, "no reference")] {
        let sandbox = kernel.in_sandbox();
        let case = &assert_consistent(&sandbox.sweep(&["k.toml"]).exits(0).json())[0];
        assert!(case["status"] == "pass" && case["checked"] == false, "{case}");
        assert_has(&sandbox.run(&["report"]).stdout, &["NOT CHECKED", why]);
        assert_has(&sandbox.run(&["report", "--format", "csv"]).stdout, &["pass,,false", why]);
    }
}

#[test]
fn a_fault_costs_only_its_own_case_whatever_kind_it_is() {
    let body = "if (mode == 1) *(volatile float*)8 = 1;
  if (mode == 3) __builtin_trap();
  if (mode == 5) _exit(0);
  if (mode == 6 && launches++ > 1) *(volatile float*)8 = 1;
  EACH out[i] = 2 * x[i];";
    let preamble = "#include <unistd.h>\n__device__ int launches;";
    let cases = assert_consistent(&Kernel { preamble, body, modes: 8, ..DOUBLING }.sweep(&[]).exits(1).json());
    assert_eq!(statuses(&cases), ["pass", "crashed", "pass", "crashed", "pass", "crashed", "crashed", "pass"]);
    assert_ends(&cases[1], "crashed", &["illegal memory access"]);
    assert_ends(&cases[5], "crashed", &["exited with status 0"]);
}

#[test]
fn a_manifest_that_does_not_match_the_signature_is_never_launched() {
    let fewer = Kernel { parameters: "float* out, float* x, float* y", reference: "", ..DOUBLING };
    assert_ends(&fewer.sweep(&[]).exits(1).cases()[0], "failed", &["takes 5 arguments", "gives 4"]);
    let narrower = Kernel { parameters: "float* out, float x", body: "", reference: "", ..DOUBLING };
    assert_ends(&narrower.sweep(&[]).exits(1).cases()[0], "failed", &["argument 2", "4 bytes", "`x` is 8 bytes"]);
}
