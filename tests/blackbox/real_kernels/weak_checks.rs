//! Manifests whose check would prove nothing, or the wrong thing.

use super::manifest::{Manifest, N, X, only};
use crate::support::{assert_ends, assert_has};

const IN_PLACE: &str = r#"{ name = "out", type = "f32", role = "inout", len = "N", tolerance = 4e-3 }"#;
const ITSELF: &str = "{ entry = 'copy', grid = ['ceil_div(N, 64)'], block = [64] }";

#[test]
fn a_variant_that_is_left_as_its_own_reference_is_not_checked() {
    let manifest = Manifest::with_body("static_assert(GAIN > 0); out[i] = GAIN * x[i];").set("reference", ITSELF);
    let cases = manifest.set("params", "{ GAIN = [0, 2, 3] }").sweep().exits(1).cases();
    assert_eq!(cases[0]["status"], "compile_error");
    for case in &cases[1..] {
        assert_eq!(case["checked"], false);
        assert_has(case["unchecked_reason"].as_str().unwrap(), &["its own reference"]);
    }
}

#[test]
fn params_that_a_rule_forbids_on_a_shape_do_not_make_its_answer() {
    let source = ["copy", "plain"].map(|name| super::manifest::kernel(name, "out[i] = i < n / VEC * VEC ? x[i] : 0;"));
    let manifest = Manifest::of(&source.concat()).set("reference", &ITSELF.replace("copy", "plain"));
    let manifest = manifest.set("params", "{ VEC = [8, 1] }").set("require", "['N % VEC == 0']");
    let cases = manifest.sweep().exits(0).cases();
    assert_eq!((&cases[0]["status"], &cases[1]["checked"]), (&"skipped".into(), &true.into()));
}

#[test]
fn an_update_too_small_for_the_tolerance_to_see_is_not_checked() {
    let source =
        [("copy", ""), ("step", "out[i] -= 1e-3f * x[i];")].map(|(name, body)| super::manifest::kernel(name, body));
    let manifest =
        Manifest::of(&source.concat()).args(&[IN_PLACE, X, N]).set("reference", &ITSELF.replace("copy", "step"));
    let case = only(manifest.sweep().exits(0).cases());
    assert_has(case["unchecked_reason"].as_str().unwrap(), &["does nothing would pass"]);
}

#[test]
fn an_input_that_a_command_left_in_place_is_not_its_answer() {
    let manifest = Manifest::copying().args(&[IN_PLACE, X, N]);
    manifest.sweep().all_pass();
    assert_ends(&manifest.set("reference", "{ command = ['true'] }").failure(), "failed", &["wrote no out.bin"]);
}
