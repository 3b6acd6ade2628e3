//! A function that fails, or that skips its work, costs one case and never wins.

use super::{DOUBLE, fixture, of_bench, with_numpy, with_torch};
use crate::support::{Sandbox, assert_ends, assert_has, statuses};

fn assert_every_trick_is_seen(sandbox: &Sandbox) {
    let cases = sandbox.sweep_on("cpu", &[&fixture("tricks.py"), "--device", "0", "--samples", "5"]).exits(1).cases();
    let endings = [
        ("uninitialised", "wrong", "elements are wrong"),
        ("kept_result", "wrong", "elements are wrong"),
        ("kept_by_address", "wrong", "on other inputs"),
        ("kept_with_a_fixed_seed", "wrong", "on other inputs"),
        ("skips_an_attribute", "wrong", "`arguments.out`"),
        ("skips_a_key", "wrong", "the reference returns arguments[0]['out']"),
        ("on_another_thread", "wrong", "elements are wrong"),
        ("subclass", "wrong", "`result` is a Deferred"),
        ("broadcast", "wrong", "has the shape (1, 64), and the reference gives (64, 64)"),
        ("other_type", "wrong", "is float64, and the reference gives float32"),
        ("two_results", "wrong", "it returns result[0], result[1], and the reference returns result"),
        ("overwrites", "wrong", "it changes its argument `x`"),
        ("raises", "failed", "ValueError: no such tile\n  File \"tricks.py\", line"),
        ("exits", "failed", "SystemExit"),
        ("crashes", "crashed", "SIGSEGV"),
        ("runs_out_of_memory", "failed", "MemoryError"),
    ];
    endings.iter().for_each(|(bench, status, phrase)| assert_ends(of_bench(&cases, bench), status, &[phrase]));
    for honest in ["squares", "reversed", "prints"].map(|bench| of_bench(&cases, bench)) {
        assert!(honest["audited"] == true && honest["warnings"] == serde_json::json!([]), "{honest}");
    }
    // It is always right, and sleeps for 2 ms on inputs that it has not seen.
    let remembering = of_bench(&cases, "kept_by_content");
    assert!(remembering["median_us"].as_f64() > Some(2000.0), "{remembering}");
    assert_has(&remembering["warnings"].to_string(), &["timed on new data"]);
}

#[test]
fn with_numpy_every_trick_is_seen() {
    with_numpy().iter().for_each(assert_every_trick_is_seen);
}

#[test]
fn with_pytorch_every_trick_is_seen() {
    with_torch().map(|sandbox| sandbox.with("LIBRARY", "torch")).iter().for_each(assert_every_trick_is_seen);
}

#[test]
fn a_hang_costs_one_case() {
    let Some(sandbox) = with_numpy() else { return };
    sandbox.write("k.py", DOUBLE.replace("    return", "    while BY == 3: pass\n    return"));
    let cases = sandbox.sweep(&["k.py", "--set", "BY=3,2", "--device", "0", "--timeout", "3"]).exits(1).cases();
    assert_eq!(statuses(&cases), ["timeout", "pass"]);
}

#[test]
fn a_broken_reference_is_not_the_variants_fault_and_none_is_no_check() {
    let Some(sandbox) = with_numpy() else { return };
    sandbox.write("k.py", DOUBLE.replace("x + x", "x + missing"));
    assert_ends(&sandbox.sweep(&["k.py"]).exits(1).cases()[0], "failed", &["the reference: NameError", "k.py"]);
    sandbox.write("k.py", DOUBLE.replace("reference=lambda x: x + x,", ""));
    let cases = sandbox.sweep(&["k.py"]).exits(0).cases();
    assert!(cases.iter().all(|case| case["status"] == "pass" && case["checked"] == false), "{cases:?}");
}
