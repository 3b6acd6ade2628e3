//! A broken reference is blamed, and no variant gets a time from it.

use crate::support::{DOUBLING, Kernel, assert_consistent, assert_ends, read, statuses};

/// The reference runs as mode -1, which no variant has.
const MISBEHAVING: Kernel = Kernel {
    body: "if (mode < 0 && n == 1) *(volatile float*)8 = 1;
  EACH if (mode >= 0 || n != 20 || i < 17) out[i] = 2 * x[i];
  if (mode < 0 && n == 30) out[n] = 0;
  if (mode < 0 && n == 40) x[0] = 0;",
    modes: 2,
    reference: "entry = \"k\"\ngrid = [1]\nblock = [1]\nparams = { MODE = -1 }",
    ..DOUBLING
};

#[track_caller]
fn assert_only_its_shape_fails(size: &str, phrase: &str) {
    let cases = assert_consistent(&MISBEHAVING.sweep(&["--shape", size, "--shape", "100"]).exits(1).json());
    assert_eq!(statuses(&cases), ["failed", "failed", "pass", "pass"]);
    cases[..2].iter().for_each(|case| assert_ends(case, "failed", &["the reference", phrase]));
}

#[test]
fn a_reference_that_crashes_fails_only_its_shape() {
    assert_only_its_shape_fails("1", "illegal memory access");
}

#[test]
fn a_reference_that_leaves_elements_unwritten_fails_only_its_shape() {
    assert_only_its_shape_fails("20", "3 of the 20 elements of `out` unwritten");
}

#[test]
fn a_reference_that_writes_where_it_should_not_fails_only_its_shape() {
    assert_only_its_shape_fails("30", "out of bounds");
    assert_only_its_shape_fails("40", "x[0] was overwritten");
}

#[test]
fn shapes_that_differ_only_in_a_scalar_each_have_their_own_answer() {
    let args = DOUBLING.args.replace("len = \"N\"", "len = 1");
    let kernel =
        Kernel { args: &args, body: "*out = (mode ? 2 : n) * *x;", modes: 2, shapes: "{ N = [2, 3] }", ..DOUBLING };
    assert_eq!(statuses(&kernel.sweep(&[]).cases()), ["pass", "pass", "pass", "wrong"]);
}

#[test]
fn a_reference_that_does_not_compile_is_named() {
    let reference = format!("source = \"broken.hip\"\n{}", DOUBLING.reference);
    let sandbox = Kernel { reference: &reference, ..DOUBLING }.in_sandbox();
    sandbox.write("broken.hip", "\n#error unfinished\n");
    assert_ends(&sandbox.sweep(&["k.toml"]).exits(1).cases()[0], "compile_error", &["reference", "broken.hip:2"]);
}

#[test]
fn a_reference_command_that_gives_no_whole_answer_fails_the_case() {
    for (command, phrases) in [
        (r#"["sh", "-c", "echo no numpy >&2; exit 7"]"#, ["status 7", "no numpy"]),
        (r#"["true"]"#, ["the reference", "no out.bin"]),
        (r#"["sh", "-c", "head -c 396 x.bin > out.bin"]"#, ["396 bytes", "400"]),
        (r#"["no-such-program"]"#, ["cannot run", "no-such-program"]),
    ] {
        let ran = Kernel { reference: &format!("command = {command}"), ..DOUBLING }.sweep(&[]);
        assert_ends(&ran.exits(1).cases()[0], "failed", &phrases);
    }
}

#[test]
fn a_reference_command_runs_once_a_shape_for_all_variants_and_devices_and_once_for_its_audit() {
    let reference = r#"command = ["sh", "-c", "cp x.bin out.bin; echo {{ N }} >> $RUNS"]"#;
    let kernel = Kernel { body: "EACH out[i] = x[i];", modes: 6, shapes: "{ N = [10, 20] }", reference, ..DOUBLING };
    let sandbox = kernel.in_sandbox();
    let runs = sandbox.path("runs");
    let sandbox = sandbox.with("RUNS", runs);
    assert_eq!(sandbox.sweep(&["k.toml"]).all_pass().len(), 12);
    let mut sizes: Vec<u32> = read(&sandbox, "runs").lines().map(|line| line.parse().unwrap()).collect();
    sizes.sort_unstable();
    assert_eq!(sizes, [10, 10, 20, 20]);
}
