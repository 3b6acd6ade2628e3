//! Sizes beyond 32 bits, and beyond the device.

use crate::support::{DOUBLING, Kernel, Sandbox, assert_consistent, assert_ends, edit, repo, statuses, words};

/// Writes the `n` that it was given, in decimal. The reference takes it from the shape, by another road.
const ECHOING: Kernel = Kernel {
    parameters: "char* digits",
    args: r#"{ name = "digits", type = "u8", role = "output", len = 20 }"#,
    body: "for (int place = 19; place >= 0; --place, n /= 10) digits[place] = '0' + n % 10;",
    reference: r#"command = ["sh", "-c", "printf %020d {{ N }} > digits.bin"]"#,
    ..DOUBLING
};

#[test]
fn sizes_past_31_32_and_53_bits_reach_the_kernel_and_the_report_exactly() {
    let sizes = [1 << 31, 1 << 32, (1 << 53) + 1, i64::MAX];
    let cases = Kernel { shapes: &format!("{{ N = {sizes:?} }}"), ..ECHOING }.sweep(&[]).all_pass();
    assert_eq!(cases.iter().map(|case| case["shape"]["N"].as_i64().unwrap()).collect::<Vec<_>>(), sizes);
}

#[test]
fn a_size_of_two_to_the_63_is_refused() {
    let sandbox = ECHOING.in_sandbox();
    sandbox.run(&words("plan k.toml --shape 9223372036854775808")).exits(2).says(&["9223372036854775808"]);
    edit(&sandbox, "k.toml", "N = 100", "N = 9223372036854775808");
    sandbox.run(&words("plan k.toml")).exits(2).says(&["k.toml:5"]);
}

#[test]
fn a_value_that_does_not_fit_its_argument_is_skipped_and_never_truncated() {
    let sandbox = Kernel { shapes: "{ N = [2147483647, 2147483648, 4294967297] }", ..ECHOING }.in_sandbox();
    edit(&sandbox, "k.toml", "i64", "i32");
    edit(&sandbox, "k.hip", "long long n", "int n");
    let cases = sandbox.sweep(&["k.toml"]).exits(0).cases();
    assert_eq!(statuses(&cases), ["pass", "skipped", "skipped"]);
    assert_ends(&cases[1], "skipped", &["`n`", "2147483648", "i32"]);
}

#[test]
fn a_product_of_sizes_that_overflows_64_bits_does_not_wrap_to_a_small_buffer() {
    let line = "plan silu --shape 4294967296x4294967296 --limit 1 --format json";
    assert_ends(&Sandbox::new().run(&words(line)).cases()[0], "skipped", &["bytes"]);
}

#[test]
fn a_grid_too_large_for_the_device_is_skipped() {
    let saxpy = repo("examples/saxpy/kernel.toml");
    let line = "--shape 4294967296 --set BLOCK=64,2048 --arch gfx942 --format json";
    let cases = Sandbox::new().run(&[vec!["plan", &saxpy], words(line)].concat()).cases();
    assert_ends(&cases[0], "skipped", &["4294967296 threads along x"]);
    assert_ends(&cases[1], "skipped", &["the reference", "threads along x"]);
    assert_ends(&cases[3], "skipped", &["2048 threads a block", "1024"]);
}

#[test]
fn an_oversized_shape_is_skipped_with_the_bytes_needed_and_free_and_the_rest_run() {
    let kernel = Kernel { modes: 2, shapes: "{ N = [10, 10000000000000, 20] }", ..DOUBLING };
    let cases = assert_consistent(&kernel.sweep(&[]).exits(0).json());
    assert_eq!(statuses(&cases), ["pass", "pass", "skipped", "skipped", "pass", "pass"]);
    assert_ends(&cases[2], "skipped", &["needs 2000000000", "bytes", "are free"]);
}

#[test]
fn an_empty_shape_is_never_reported_as_checked() {
    let case = &DOUBLING.sweep(&["--shape", "0"]).cases()[0];
    assert!(case["shape"]["N"] == 0 && case["checked"] == false, "{case}");
}

#[test]
#[ignore = "needs 14 GiB of free memory"]
fn a_store_that_is_lost_past_2_gib_is_noticed() {
    let kernel = Kernel {
        parameters: "long long* out",
        args: r#"{ name = "out", type = "i64", role = "output", len = "N" }"#,
        body: "__builtin_memset(out, 7, mode ? 1LL << 31 : 8 * n);",
        shapes: "{ N = 268435457 }",
        ..DOUBLING
    };
    assert_ends(&kernel.sweep(&["--set", "MODE=1"]).cases()[0], "wrong", &["1 of 268435457", "out[268435456]"]);
}
