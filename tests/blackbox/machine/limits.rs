//! No manifest or odd file can hold up a client or an agent.

use std::process::Command;

use crate::support::{DOUBLING, Kernel, Sandbox, assert_ends, edit, files_in, words};

fn make_fifo(path: &std::path::Path) {
    let _ = std::fs::remove_file(path);
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[test]
fn an_endless_rule_is_refused_with_its_line_before_any_agent_sees_it() {
    let sandbox = Sandbox::new();
    for rule in ["device.warp_size in [0] * 10 ** 12", "([0] * 10**12)[-1]", "[0] * 10**11 == [0] * 10**11"] {
        sandbox.write("s.toml", format!("[[bench]]\ncommand = ['echo', 'Perf: 1 us']\nrequire = ['{rule}']"));
        sandbox.start("sweep s.toml --runtime cpu").end().exits(2).says(&["s.toml:3:", "is limited to"]);
    }
    sandbox.write("s.toml", "[[bench]]\ncommand = ['echo', \"{{ 'x' * 10**12 }}\"]");
    sandbox.start("plan s.toml").end().exits(2).says(&["s.toml:2:", "is limited to"]);
    assert!(!sandbox.path("state").exists());
}

#[test]
fn a_rule_that_grows_only_on_a_device_fails_its_case_and_the_agent_goes_on() {
    let keys = "require = ['1 not in [0] * (device.warp_size * MODE * 10**10)']";
    let cases = Kernel { keys, modes: 2, ..DOUBLING }.sweep(&[]).exits(1).cases();
    assert_eq!(cases[0]["status"], "pass");
    assert_ends(&cases[1], "failed", &["k.toml:", "is limited to"]);
}

#[test]
fn forty_lets_that_each_double_a_string_are_refused_at_the_one_that_passes_the_limit() {
    let lets: String = (1..=40).map(|step| format!("s{step} = 's{0} ~ s{0}'\n", step - 1)).collect();
    let sandbox = Kernel { keys: &format!("[let]\ns0 = \"'ab'\"\n{lets}"), ..DOUBLING }.in_sandbox();
    sandbox.start("plan k.toml").end().exits(2).says(&["k.toml:", "s15 ~ s15", "is limited to"]);
}

#[test]
fn a_fifo_in_place_of_any_file_is_refused() {
    for file in ["k.hip", "x.bin", "k.toml", "a.h"] {
        let sandbox = Kernel { preamble: "#include \"a.h\"", ..DOUBLING }.in_sandbox();
        edit(&sandbox, "k.toml", "uniform = [1.0, 2.0]", "file = \"x.bin\"");
        sandbox.write("a.h", "");
        sandbox.write("x.bin", [0; 400]);
        make_fifo(&sandbox.path(file));
        // A header that is not there is the compiler's to report, since it may be in a branch that is not taken.
        if file == "a.h" {
            assert_ends(
                &sandbox.start("build k.toml --arch cpu --format json").end().exits(1).cases()[0],
                "compile_error",
                &[file],
            );
        } else {
            sandbox.start("plan k.toml").end().exits(2).says(&[file]);
        }
    }
}

#[test]
fn a_fifo_in_the_build_cache_is_a_miss() {
    let sandbox = DOUBLING.in_sandbox();
    let build = "build k.toml --arch cpu --cache-dir cache";
    sandbox.run(&words(build)).exits(0);
    let [entry] = &files_in(&sandbox, "cache")[..] else { panic!("one build should make one entry") };
    make_fifo(entry);
    sandbox.start(build).end().exits(0);
    assert!(entry.is_file());
}
