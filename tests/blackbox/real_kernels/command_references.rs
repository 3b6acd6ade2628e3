//! References that are commands.

use std::collections::BTreeSet;

use super::manifest::{Manifest, N, OUT, X, bytes_of};
use crate::support::{Ran, Sandbox, assert_ends};

fn running(script: &str) -> Manifest {
    Manifest::copying().file("answer.sh", script).set("reference", "{ command = ['sh', 'answer.sh', '{{ N }}'] }")
}

/// Sweeps eight variants on two devices, and gives the lines that the command appended to `$LOG`, sorted. An audit
/// runs the command once more, on other inputs.
fn logged(manifest: Manifest) -> (Ran, Vec<String>) {
    let sandbox = Sandbox::new();
    let log = sandbox.path("log");
    let sandbox = sandbox.with("LOG", &log);
    // No macros, so that one build serves them all.
    manifest.set("params", "{ V = { from = 1, to = 8 } }").set("defines", "{}").save(&sandbox, ".");
    let ran = sandbox.sweep(&["kernel.toml", "--device", "0,1"]);
    let mut lines: Vec<String> = std::fs::read_to_string(log).unwrap().lines().map(str::to_owned).collect();
    lines.sort();
    (ran, lines)
}

/// The pause keeps one device waiting, so that the other is sure to be given the same shape.
const LOG_AND_PAUSE: &str = "echo $1 >> $LOG; sleep 1";

#[test]
fn a_command_runs_once_though_two_devices_need_its_answer() {
    let (ran, runs) = logged(running(&format!("{LOG_AND_PAUSE}; cp x.bin out.bin")));
    assert_eq!(ran.json()["devices"].as_array().unwrap().len(), 2);
    ran.all_pass();
    assert_eq!(runs, ["100"; 2]);
}

#[test]
fn a_command_runs_once_for_each_shape() {
    let (ran, runs) = logged(running("echo $1 >> $LOG; cp x.bin out.bin").set("shapes", "{ N = [10, 20, 30] }"));
    assert_eq!(ran.all_pass().len(), 24);
    assert_eq!(runs, ["10", "10", "20", "20", "30", "30"]);
}

#[test]
fn a_command_runs_once_though_each_variant_has_its_own_tolerance() {
    let out = "{ name = 'out', type = 'f32', role = 'output', len = 'N', tolerance = 'V * 1e-6' }";
    let (ran, runs) = logged(running("echo $1 >> $LOG; cp x.bin out.bin").args(&[out, X, N]));
    ran.all_pass();
    assert_eq!(runs, ["100"; 2]);
}

#[test]
fn a_command_that_fails_is_not_run_again_for_each_variant_or_device() {
    let (ran, runs) = logged(running(&format!("{LOG_AND_PAUSE}; exit 3")));
    ran.exits(1).cases().iter().for_each(|case| assert_ends(case, "failed", &["the reference", "status 3"]));
    assert_eq!(runs, ["100"]);
}

#[test]
fn the_folder_holds_the_inputs_and_the_commands_files_and_nothing_else() {
    let in_struct = "{ name = 'more', fields = [\
                     { name = 'field', type = 'u8', role = 'input', len = 3, constant = 1 }, \
                     { name = 'work', type = 'f32', role = 'scratch', len = 1 }] }";
    let source = "struct More { char* field; float* work; };\n\
                  __global__ void copy(float* out, const float* x, int n, More) { while (n--) out[n] = x[n]; }";
    let manifest = running("find . -type f >> $LOG; cp x.bin out.bin").file("copy.hip", source).file("lib/more.sh", "");
    let manifest = manifest.set("reference", "{ command = ['sh', 'answer.sh'], files = ['lib/more.sh'] }");
    let (ran, files) = logged(manifest.args(&[OUT, X, N, in_struct]));
    ran.all_pass();
    assert_eq!(files, ["./answer.sh", "./field.bin", "./lib/more.sh", "./x.bin"].map(|file| [file; 2]).concat());
}

#[test]
fn inputs_are_raw_little_endian_and_the_same_in_every_sweep() {
    let sandbox = Sandbox::new();
    let inputs = |x: &str| {
        sandbox.write("seen", "");
        running(&format!("cat x.bin >> '{}'; cp x.bin out.bin", sandbox.path("seen").display()))
            .args(&[OUT, x, N])
            .sweep()
            .all_pass();
        std::fs::read(sandbox.path("seen")).unwrap()[..400].to_vec()
    };
    let counting = "{ name = 'x', type = 'f32', role = 'input', len = 'N', fill = 'i / 2' }";
    assert_eq!(inputs(counting), bytes_of((0..100u8).map(|i| f32::from(i) / 2.0)));
    let random = inputs(X);
    assert_eq!(random.chunks(4).collect::<BTreeSet<_>>().len(), 100);
    assert_eq!(inputs(X), random);
}

#[test]
fn an_inout_buffer_is_read_from_and_written_to_one_file() {
    let out = "{ name = 'out', type = 'f32', role = 'inout', len = 'N', fill = 'i' }";
    let from = |first: u8| bytes_of((first..first + 100).map(f32::from));
    let manifest = Manifest::with_body("out[i] += 1;").args(&[out, X, N]).file("before.bin", from(0));
    let script = "cmp $0 out.bin && cp $1 out.bin";
    let reference = format!("{{ command = ['sh', '-c', '{script}', 'before.bin', 'after.bin'] }}");
    manifest.file("after.bin", from(1)).set("reference", &reference).sweep().all_pass();
}

#[test]
fn an_answer_that_was_stored_for_the_shapes_own_inputs_passes_an_audit() {
    let sandbox = Sandbox::new();
    let stored = sandbox.path("stored");
    running(&format!("[ -e '{0}' ] || cp x.bin '{0}'; cp x.bin out.bin", stored.display())).save(&sandbox, ".");
    sandbox.sweep(&["kernel.toml"]).all_pass();
    let cases = Manifest::copying().expecting(std::fs::read(stored).unwrap()).sweep().all_pass();
    assert_eq!(cases[0]["audited"], true);
}

#[test]
fn a_script_beside_the_manifest_may_be_the_program_itself() {
    for word in ["answer.sh", "./answer.sh", "../tools/answer.sh"] {
        let sandbox = Sandbox::new();
        let manifest = Manifest::copying().file(word, "#!/bin/sh\ncp x.bin out.bin\n");
        manifest.set("reference", &format!("{{ command = ['{word}'] }}")).save(&sandbox, "kernel");
        sandbox.sweep(&["kernel/kernel.toml"]).all_pass();
    }
}

#[test]
fn an_answer_left_beside_the_manifest_is_never_taken_for_the_commands() {
    let stale = Manifest::with_body("out[i] = 1;").file("out.bin", bytes_of([1.0; 100]));
    let case = stale.set("reference", "{ command = ['true', 'out.bin'] }").failure();
    assert_ends(&case, "failed", &["wrote no out.bin"]);
}

#[test]
fn a_failure_gives_the_command_its_ending_and_its_last_words() {
    let case = running("seq 1000 >&2; echo No module named numpy >&2; exit 3").failure();
    assert_ends(&case, "failed", &["the reference", "sh answer.sh 100", "status 3", "No module named numpy"]);
    assert!(case["reason"].as_str().unwrap().lines().count() < 20, "{case}");
}

#[test]
fn a_failure_that_was_explained_on_standard_output_is_explained_too() {
    assert_ends(&running("echo odd sizes only; exit 1").failure(), "failed", &["odd sizes only"]);
}

#[test]
fn a_program_that_is_not_installed_is_named() {
    let case = Manifest::copying().set("reference", "{ command = ['no-such-python'] }").failure();
    assert_ends(&case, "failed", &["the reference", "cannot run `no-such-python`"]);
}

#[test]
fn an_answer_that_is_missing_or_in_another_type_is_explained() {
    assert_ends(&running("cp x.bin result.bin").failure(), "failed", &["the reference", "wrote no out.bin"]);
    let as_doubles = running("cat x.bin x.bin > out.bin").failure();
    assert_ends(&as_doubles, "failed", &["wrote 800 bytes to out.bin", "100 elements of fp32 are 400"]);
}

#[test]
fn a_slow_command_does_not_count_toward_a_cases_timeout() {
    let sandbox = Sandbox::new();
    running("sleep 4; cp x.bin out.bin").save(&sandbox, ".");
    sandbox.sweep(&["kernel.toml", "--timeout", "3"]).all_pass();
}

#[test]
fn a_command_written_as_one_line_is_refused_with_the_right_form() {
    Manifest::copying().set("reference", "{ command = 'python3 answer.py' }").is_refused(&["a list of words"]);
}
