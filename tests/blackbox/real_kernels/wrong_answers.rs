//! The tolerance rule, and what a `wrong` case says.

use super::manifest::{Manifest, N, OUT, bytes_of, only};
use crate::support::assert_ends;

const COUNTING: &str = "{ name = 'x', type = 'f32', role = 'input', len = 'N', fill = 'i + 1' }";

fn counting(body: &str) -> Manifest {
    Manifest::with_body(body).args(&[OUT, COUNTING, N])
}

/// The statuses when element 1 of a copy of `fill` is off by each of `errors`.
fn statuses(fill: &str, out_keys: &str, errors: &str) -> Vec<serde_json::Value> {
    let source = "__global__ void copy(float* out, const float* x, int n, float error) {
                    for (int i = 0; i < n; ++i) out[i] = i == 1 ? x[i] + error : x[i];
                  }";
    let out = format!("{{ name = 'out', type = 'f32', role = 'output', len = 'N', {out_keys} }}");
    let x = format!("{{ name = 'x', type = 'f32', role = 'input', len = 'N', fill = '{fill}' }}");
    let manifest = Manifest::of(source).args(&[&out, &x, N, "{ name = 'error', type = 'f32', value = 'ERROR' }"]);
    let cases = manifest.set("params", &format!("{{ ERROR = {errors} }}")).set("defines", "{}").sweep().cases();
    cases.iter().map(|case| case["status"].clone()).collect()
}

#[test]
fn the_reason_counts_the_wrong_elements_and_gives_the_worst() {
    let case = counting("out[i] = x[i] + (i == 7 ? 1 : i == 41 ? 30 : i == 99 ? 2 : 0);").failure();
    assert_ends(&case, "wrong", &["`out`: 3 of 100 elements are wrong;", "out[41] = 72.0, expected 42.0"]);
    assert!(case["median_us"].is_null(), "{case}");
}

#[test]
fn the_reason_tells_unwritten_elements_from_miscalculated_ones() {
    let case = counting("if (i < 96) out[i] = i ? x[i] : 5;").failure();
    assert_ends(&case, "wrong", &["5 of 100 elements are wrong, 4 of them never written"]);
}

#[test]
fn a_nan_that_the_kernel_wrote_is_not_called_unwritten() {
    let case = counting("out[i] = i == 9 ? __int_as_float(0x7fc00000) : x[i];").failure();
    assert_ends(&case, "wrong", &["1 of 100 elements are wrong;", "out[9] = NaN, expected 10.0"]);
}

#[test]
fn a_write_on_either_side_of_an_output_is_out_of_bounds() {
    for index in [-1, 100, 1000] {
        let case = counting(&format!("out[i] = x[i]; out[{index}] = 0;")).failure();
        assert_ends(&case, "wrong", &["`out` was written out of bounds", &format!("out[{index}]"), "100 elements"]);
    }
}

#[test]
fn a_write_to_an_input_is_wrong() {
    let case = counting("out[i] = i + 1; const_cast<float*>(x)[5] = 0;").failure();
    assert_ends(&case, "wrong", &["`x` is an input, but x[5] was overwritten", "`inout`"]);
}

#[test]
fn only_the_output_that_is_wrong_is_named_and_integers_are_exact() {
    let source = "__global__ void copy(float* out, long long* total) { *out = 1; *total = (1ll << 60) + 1; }";
    let args = [
        "{ name = 'out', type = 'f32', role = 'output', len = 1 }",
        "{ name = 'total', type = 'i64', role = 'output', len = 1 }",
    ];
    let manifest = Manifest::of(source).args(&args).file("a", bytes_of([1.0])).file("b", (1i64 << 60).to_le_bytes());
    let case = manifest
        .set("reference", "{ command = ['sh', '-c', 'cp a out.bin; cp b total.bin'], files = ['a', 'b'] }")
        .failure();
    assert_ends(&case, "wrong", &["total[0] = 1152921504606846977, expected 1152921504606846976"]);
    assert!(!case["reason"].as_str().unwrap().contains("`out`"), "{case}");
}

#[test]
fn an_unwritten_index_does_not_pass_where_minus_one_is_expected() {
    let source = "__global__ void copy(int* out) { out[0] = 3; }";
    let manifest = Manifest::of(source).args(&["{ name = 'out', type = 'i32', role = 'output', len = 2 }"]);
    let case = manifest.expecting([3i32, -1].map(i32::to_le_bytes).concat()).failure();
    assert_ends(&case, "wrong", &["1 of them never written", "expected -1"]);
}

#[test]
fn an_element_may_be_off_by_the_tolerance_times_its_size_plus_the_rms() {
    // Element 1 is 1 and the rms is 5, so the limit is 0.06.
    assert_eq!(statuses("1 if i % 2 else 7", "tolerance = 0.01", "[0.059, 0.061, -0.061]"), ["pass", "wrong", "wrong"]);
}

#[test]
fn a_scale_replaces_the_rms() {
    assert_eq!(statuses("1 if i % 2 else 7", "tolerance = 0.01, scale = 0", "[0.009, 0.011]"), ["pass", "wrong"]);
}

#[test]
fn a_mask_does_not_widen_the_tolerance_of_the_real_values() {
    assert_eq!(statuses("1 if i % 2 else -1e9", "tolerance = 0.01", "[0.019, 0.021]"), ["pass", "wrong"]);
}

#[test]
fn a_case_that_zeros_would_pass_or_that_has_no_reference_is_not_checked() {
    let zeros = "{ name = 'x', type = 'f32', role = 'input', len = 'N', constant = 0 }";
    for (manifest, reason) in [
        (Manifest::copying().args(&[OUT, zeros, N]), "an output of all zeros would pass"),
        (Manifest::copying().without(&["reference"]), "the kernel has no reference"),
    ] {
        let case = only(manifest.sweep().exits(0).cases());
        assert!(case["checked"] == false && case["unchecked_reason"] == reason, "{case}");
    }
}
